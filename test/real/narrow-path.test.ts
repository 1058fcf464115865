// 300 clusters behind one hop, at the default settings.
import pMap from 'p-map';
import { afterEach, beforeAll, expect, test } from 'vitest';
import { simulate } from '../support/fleet.ts';
import { startHop } from '../support/hop.ts';
import { startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';

const SIZE = 300;
const PATIENCE = { timeout: 100_000, interval: 500 };
let api, env, database, hop, clusters, position;

const startProber = () => startRollcall({ roles: 'prober', env });

beforeAll(async () => {
  ({ env, database } = await startBackend('PostgreSQL with Redis'));
  // Each test starts and stops its own probers, and no cluster is to go stale between two tests.
  env = { ...env, ROLLCALL_RATE_LIMIT: '0' };
  api = await startRollcall({ roles: 'api', env: { ...env, ROLLCALL_STALE_AFTER: '1h' } });
  hop = await startHop();
  clusters = await pMap(
    Array(SIZE).keys(),
    async (index) => {
      const cluster = await simulate();
      const { caData, token } = cluster;
      const server = `https://127.0.0.1:${await hop.route(cluster.port)}`;
      const body = { name: `c-${index}`, static: { server, caData, token } };
      expect((await api.api('POST', '/v1/clusters', body)).status).toBe(201);
      return cluster;
    },
    { concurrency: 8 },
  );
}, 300_000);

afterEach(() => hop.set({}));

const head = async () => (await api.api('GET', '/v1/audit/head')).body.position;
const eventsSinceStart = async () =>
  (await api.api('GET', `/v1/events?after=${position}&limit=1000`)).body.events.map(
    ({ cluster, data }) => `${cluster} ${data.reason}`,
  );

/** Waits until each cluster has a round recorded from now on, and a connection. */
async function untilAllProbed(among = clusters) {
  const since = new Date().toISOString();
  const probed = async () => {
    const [{ count }] = await database.query(
      `select count(*)::int from cluster_health where round > '${since}' and reason = 'Healthy' and streak = 0`,
    );
    const connected = among.filter(({ openConnections }) => openConnections > 0);
    return Math.min(count, connected.length);
  };
  await expect.poll(probed, PATIENCE).toBe(among.length);
}

test.each([
  ['queues', { perSecond: 20, excess: 'queue' }],
  ['resets', { perSecond: 20, excess: 'reset' }],
])(
  'a hop that %s what exceeds 20 connections a second causes no event, at a start or a drop',
  { timeout: 240_000 },
  async (_, shape) => {
    position = await head();
    hop.set(shape);
    await startProber();
    await untilAllProbed();
    hop.dropConnections();
    await untilAllProbed();
    expect(await eventsSinceStart()).toEqual([]);
  },
);

test('nor does it when two probers start together', async () => {
  position = await head();
  hop.set({ perSecond: 20 });
  await Promise.all([startProber(), startProber()]);
  await untilAllProbed();
  expect(await eventsSinceStart()).toEqual([]);
});

test('a round trip of 1.5 s causes no event at a start', async () => {
  position = await head();
  hop.set({ roundTripMs: 1500 });
  await startProber();
  await untilAllProbed();
  expect(await eventsSinceStart()).toEqual([]);
});

test('a cluster that is down behind a narrow hop is the only one to turn False', async () => {
  position = await head();
  const [down, ...up] = clusters;
  await down.stop();
  hop.set({ perSecond: 20, excess: 'reset' });
  await startProber();
  await untilAllProbed(up);
  await expect.poll(eventsSinceStart, PATIENCE).toEqual(['c-0 ConnectionReset']);
});
