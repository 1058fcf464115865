import { temporaryFolder } from './cleanup.ts';
import { freePort, startDaemon, succeed } from './processes.ts';
import { findProgram } from './programs.ts';

/** A Redis server of its own on loopback, which keeps nothing across a restart. */
export async function startRedis(...settings: string[]) {
  const port = String(await freePort());
  const daemon = await startDaemon(
    findProgram('redis-server'),
    ['--bind', '127.0.0.1', '--port', port, '--save', '', ...settings],
    { cwd: await temporaryFolder('redis'), ready: (output) => output.includes('Ready to accept') },
  );
  return Object.assign(daemon, {
    port: Number(port),
    url: `redis://127.0.0.1:${port}`,
    command: async (...args: string[]) =>
      (await succeed(findProgram('redis-cli'), ['-p', port, ...args])).trim(),
  });
}
