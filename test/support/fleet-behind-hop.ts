import pMap from 'p-map';
import { createCa } from './certificates.ts';
import { defer } from './cleanup.ts';
import { startHop } from './hop.ts';
import { startBackend } from './modes.ts';
import { startRollcall } from './rollcall.ts';
import { startSimulatedCluster } from './simulated-cluster.ts';

/** Registers simulated clusters, `c-0` and on, behind one hop. No prober runs yet. */
export async function startFleetBehindHop(size: number) {
  const { env, database } = await startBackend('PostgreSQL with Redis');
  // No cluster is to go stale between one prober and the next. The probers keep the default.
  const apiEnv = { ...env, ROLLCALL_RATE_LIMIT: '0', ROLLCALL_STALE_AFTER: '1h' };
  const { api } = await startRollcall({ roles: 'api', env: apiEnv });
  const hop = await startHop();
  const ca = await createCa();
  const serverCertificate = await ca.issue({ commonName: 'kube-apiserver', hosts: ['127.0.0.1'] });

  async function add(index: number) {
    const cluster = await startSimulatedCluster({ ca, serverCertificate });
    defer(cluster.stop);
    const { caData, token } = cluster;
    const server = `https://127.0.0.1:${await hop.route(cluster.port)}`;
    const registration = { name: `c-${index}`, static: { server, caData, token } };
    const { status, body } = await api('POST', '/v1/clusters', registration);
    if (status !== 201) throw new Error(body.detail);
    return cluster;
  }

  const count = async (condition: string): Promise<number> =>
    (await database.query(`select count(*)::int from cluster_health where ${condition}`))[0].count;

  return {
    hop,
    clusters: await pMap(Array(size).keys(), add, { concurrency: 8 }),
    startProber: (more = {}) => startRollcall({ roles: 'prober', env: { ...env, ...more } }),

    /** Returns a function that tells how many clusters are Ready by a round that began after now. */
    countHealthy() {
      const since = new Date().toISOString();
      return () => count(`round > '${since}' and reason = 'Healthy' and streak = 0`);
    },
    countWith: (reason: string) => count(`reason = '${reason}'`),

    /**
     * Resolves to a function that lists the events after now, such as `c-0 Timeout`. It leaves out
     * checks that turn NotObserved and back, as they must while the hop is down or no prober runs.
     */
    async followEvents() {
      const { position } = (await api('GET', '/v1/audit/head')).body;
      return async (): Promise<string[]> => {
        const events = [];
        for (let after = position; after !== undefined;) {
          const { body } = await api('GET', `/v1/events?after=${after}&limit=1000`);
          events.push(...body.events);
          after = body.next;
        }
        const isLapse = ({ status, reason, previous }) =>
          reason === 'NotObserved' || (status === 'True' && previous?.reason === 'NotObserved');
        return events
          .filter(({ data }) => !isLapse(data))
          .map(({ cluster, data }) => `${cluster} ${data.reason}`);
      };
    },
  };
}
