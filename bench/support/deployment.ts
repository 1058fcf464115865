import { base64 } from '../../test/support/certificates.ts';
import { startBackend } from '../../test/support/modes.ts';
import { type Env, startRollcall } from '../../test/support/rollcall.ts';
import type { Fleet } from './fleet.ts';

export const backends = {
  redis: 'PostgreSQL with Redis',
  postgres: 'PostgreSQL',
  embedded: 'the embedded database',
} as const;

/** Rollcall with every role in one process, a durable database, and the whole fleet registered. */
export async function deployRollcall(fleet: Fleet, backend: keyof typeof backends, settings: Env) {
  const { env, postgres, redis } = await startBackend(backends[backend], { durable: true });
  const rollcall = await startRollcall({ env: { ...env, ROLLCALL_RATE_LIMIT: '0', ...settings } });

  const pending = fleet.servers.entries();
  async function registerPending() {
    for (const [index, server] of pending) {
      const { status, body } = await rollcall.api('POST', '/v1/clusters', {
        name: `cluster-${index}`,
        static: { server, caData: base64(fleet.caCert), token: fleet.token },
      });
      if (status !== 201) throw new Error(`${server} was not registered: ${body.detail}`);
    }
  }
  await Promise.all(Array.from({ length: 4 }, registerPending));

  return {
    rollcall,
    pids: {
      Rollcall: rollcall.pid,
      ...(postgres && { PostgreSQL: postgres.pid }),
      ...(redis && { Redis: redis.pid }),
    },
    /** Rounds so far that did not find their cluster healthy. */
    async countFailures() {
      const { body } = await rollcall.api('GET', '/metrics');
      const samples = [
        ...body.matchAll(/^rollcall_probe_rounds_total\{outcome="(\w+)"\} (\S+)$/gm),
      ];
      if (samples.length === 0) throw new Error('Rollcall has counted no round.');
      return samples
        .filter(([, outcome]) => outcome !== 'Healthy')
        .reduce((total, [, , count]) => total + Number(count), 0);
    },
  };
}
