import { fork } from 'node:child_process';
import { once } from 'node:events';
import { defer } from '../../test/support/cleanup.ts';

export interface Traffic {
  /** For each cluster, the requests for /readyz that carried the token. */
  rounds: number[];
  otherRequests: number;
  connections: number;
}

/** Simulated TLS clusters with one CA and token, in a process whose CPU nobody is charged for. */
export async function startFleet(size: number) {
  const child = fork(new URL('fleet-process.ts', import.meta.url), [String(size)]);
  defer(() => child.kill('SIGKILL'));
  const gone = new AbortController();
  child.on('exit', (code) => gone.abort(new Error(`The fleet exited with ${code}.`)));
  const reply = async () => (await once(child, 'message', { signal: gone.signal }))[0];

  const { token, caCert, servers } = await reply();
  return {
    token,
    caCert,
    servers,
    /** What the clusters have seen since the last call. */
    takeTraffic(): Promise<Traffic> {
      child.send('traffic');
      return reply();
    },
  };
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;
