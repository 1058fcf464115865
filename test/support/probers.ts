import pMap from 'p-map';
import { expect } from 'vitest';
import { createCa } from './certificates.ts';
import { startDns } from './dns.ts';
import { eventsOf, simulate } from './fleet.ts';
import { startBackend } from './modes.ts';
import { startRollcall } from './rollcall.ts';

const ca = await createCa();
const serverCertificate = await ca.issue({ commonName: 'api', hosts: ['*.clusters.test'] });

/** An API and a notifier, with clusters `c-0` and on that are known by DNS names. No prober runs yet. */
export async function startSharedFleet(
  size: number,
  mode = 'PostgreSQL with Redis',
  settings = {},
  route = async (_name: string, port: number) => port,
) {
  const backend = await startBackend(mode);
  const env = {
    ...backend.env,
    ROLLCALL_PROBE_INTERVAL: '500ms',
    ROLLCALL_RATE_LIMIT: '0',
    ...settings,
  };
  const rollcall = await startRollcall({
    roles: 'api,notifier',
    env: { ...env, ...(await startDns()).env, ROLLCALL_STALE_AFTER: '30s' },
  });

  async function add(name: string, client = rollcall) {
    const cluster = await simulate({ ca, serverCertificate });
    const { caData, token } = cluster;
    const port = await route(name, cluster.port);
    const registration = {
      name,
      static: { server: `https://${name}.clusters.test:${port}`, caData, token },
    };
    const { status, body } = await client.api('POST', '/v1/clusters', registration);
    expect(status, body.detail).toBe(201);
    return Object.assign(cluster, { name });
  }
  const clusters = await pMap(Array(size).keys(), (index) => add(`c-${index}`), { concurrency: 8 });
  const probers = async () => (await rollcall.api('GET', '/v1/probers')).body.probers;
  const shares = async () => (await probers()).map((prober) => prober.clusters);

  return {
    ...backend,
    rollcall,
    clusters,
    add,
    probers,
    untilShares: (...wanted: number[]) => expect.poll(shares).toEqual(wanted),

    /** Starts a prober with a resolver of its own, which `prepare` may change first. */
    async startProber(location?: string, more = {}, prepare?: (dns) => Promise<unknown>) {
      const dns = await startDns();
      await prepare?.(dns);
      const own = { ...env, ...dns.env, ROLLCALL_LOCATION: location, ...more };
      return Object.assign(await startRollcall({ roles: 'prober', env: own }), { dns });
    },

    /** The names of the clusters that the prober in a location has. */
    async namesAt(location: string): Promise<string[]> {
      const rows = await backend.database.query(
        `select name from clusters join cluster_health using (uid) join probers on probers.id = prober
         where location = '${location}' order by name`,
      );
      return rows.map(({ name }) => name);
    },

    /** The changes of Ready after registration, such as `c-0 Timeout`. */
    changes: async () =>
      (await eventsOf(rollcall, 'type=ClusterConditionChanged'))
        .filter(({ data }) => data.type === 'Ready' && data.previous)
        .map(({ cluster, data }) => `${cluster} ${data.reason}`),
  };
}

/** Ends a cluster's connections, so that each prober must look its name up again. */
export async function cutConnections(...clusters) {
  await Promise.all(clusters.map((cluster) => cluster.stop().then(cluster.start)));
}
