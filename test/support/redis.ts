import { temporaryFolder } from './cleanup.ts';
import { freePort, startDaemon, succeed } from './processes.ts';
import { findProgram } from './programs.ts';

/** A Redis server of its own on loopback, which keeps nothing across a restart. */
export async function startRedis() {
  const port = String(await freePort());
  const daemon = await startDaemon(
    findProgram('redis-server'),
    ['--bind', '127.0.0.1', '--port', port, '--save', ''],
    { cwd: await temporaryFolder('redis'), ready: (output) => output.includes('Ready to accept') },
  );
  return Object.assign(daemon, {
    url: `redis://127.0.0.1:${port}`,
    command: async (...args: string[]) =>
      (await succeed(findProgram('redis-cli'), ['-p', port, ...args])).trim(),
  });
}
