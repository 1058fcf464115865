// 100,000 clusters at 5 s on three probers. Only the probers' sockets are simulated.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { startBackend } from '../test/support/modes.ts';
import { subscribe } from '../test/support/receivers.ts';
import { startRollcall } from '../test/support/rollcall.ts';
import { SIMULATED_VERSION } from '../test/support/simulated-cluster.ts';
import { callerOf } from './support/caller.ts';
import { rareChecks, scrape, unprobed } from './support/deployment.ts';
import { atLeast, atMost, figure, medianMs, round, sum } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { until } from './support/outages.ts';
import { followRounds, INTERVAL_MS } from './support/rounds.ts';
import { seedFleet } from './support/seed.ts';
import { memoryMb, startCpuMeter } from './support/usage.ts';

const PROBERS = 3;
const SECONDS = 30;
/** They match a third of the fleet, the same 100 clusters at every size, and a part of a part. */
const SELECTORS = ['env=prod', 'team=first', 'env=prod,region in (r1,r2),!canary'];

const clusterAt = (index: number) => ({
  name: `cluster-${index}`,
  server: `https://cluster-${index}.test`,
  identity: randomUUID(),
  labels: {
    env: ['prod', 'test', 'dev'][index % 3],
    region: `r${index % 20}`,
    team: index < 10_000 && index % 100 === 1 ? 'first' : `t${index % 97}`,
  },
});

export async function* measure({ short }) {
  const size = short ? 30_000 : 100_000;
  const backend = await startBackend('PostgreSQL with Redis', { durable: true });
  const { postgres, redis, database } = backend;
  const count = async (from: string) =>
    (await database.query(`select count(*)::int from ${from}`))[0].count;
  const env = {
    ...backend.env,
    ...rareChecks,
    ROLLCALL_INVENTORY_INTERVAL: '1d',
    ROLLCALL_RATE_LIMIT: '0',
  };
  const [api, notifier] = await Promise.all(
    ['api', 'notifier'].map((roles) => startRollcall({ roles, env: { ...env, ...unprobed } })),
  );
  const caughtUp = async () =>
    (await count('log_heads join log_checkpoints using (org, position)')) > 0;
  const call = callerOf(api.url, api.token);

  const pages = [];
  const real = await startFleet(1);
  const clusters = [
    real.clusters[0],
    ...Array.from({ length: size - 1 }, (_, at) => clusterAt(at + 1)),
  ];
  await seedFleet(api, { ...real, clusters }, async (seeded, { db }) => {
    if (seeded !== 10_001 && seeded !== size) return;
    await until('the notifier', caughtUp);
    await sql`vacuum analyze`.execute(db);
    const times = [];
    for (const selector of SELECTORS)
      times.push(
        await medianMs(200, () =>
          call(`/v1/clusters?limit=100&selector=${encodeURIComponent(selector)}`),
        ),
      );
    pages.push(times);
  });
  for (const [index, selector] of SELECTORS.entries()) {
    const [small, large] = pages.map((times) => times[index]);
    yield atMost(
      `A page of 100 by ${selector}, over that at 10,000`,
      large / small,
      2,
      '×',
      `${round(small)} to ${round(large)} ms`,
    );
  }

  // Checks and inventories need real replies, so none comes due in the run.
  await database.query(
    "update cluster_upkeep set checks_due = now() + '1h', inventory_due = now() + '1h'",
  );
  await database.query('vacuum analyze cluster_upkeep');
  const hook = await subscribe(api, 'bench');
  const position = async () => (await api.api('GET', '/v1/audit/head')).body.position;
  const before = await position();
  const NODE_OPTIONS = `--import=${new URL('support/no-network.js', import.meta.url)}`;
  const probers = await Promise.all(
    Array.from({ length: PROBERS }, () =>
      startRollcall({ roles: 'prober', env: { ...env, NODE_OPTIONS, SIMULATED_VERSION } }),
    ),
  );
  const behind = () =>
    count(`cluster_health where round < now() - interval '8 s' or successor is not null`);
  await until('a round of every cluster', async () => (await sleep(2000), await behind()) === 0);
  for (const server of [api, notifier]) await server.restart({ ROLLCALL_STALE_AFTER: undefined });
  await sleep(2 * INTERVAL_MS);

  const started = (await database.query('select now()'))[0].now.toISOString();
  const rounds = await Promise.all(probers.map((prober) => followRounds(prober)));
  const stores = startCpuMeter({ PostgreSQL: postgres.pid, Redis: redis.pid });
  const probing = startCpuMeter({ ...probers.map(({ pid }) => pid) });
  await sleep(SECONDS * 1000);
  const cores = (ms: number) => ms / SECONDS / 1000;
  const [used, probersMs] = [stores(), sum(Object.values(probing()))];
  const [{ stored, bytes }] = await database.query(
    `select sum(cardinality(ids))::int as stored, sum(pg_column_size(heartbeats.*))::int as bytes from heartbeats
     where time between $1::timestamptz - interval '5 s' and $1::timestamptz + interval '${SECONDS - 5} s'`,
    [started],
  );
  const parts = Object.entries(used).map(([name, ms]) => `${name} ${round(cores(ms))}`);
  yield atMost(
    'PostgreSQL and Redis together',
    cores(sum(Object.values(used))),
    1,
    ' cores',
    parts.join(', '),
  );
  yield figure(
    'The probers together, with no network',
    cores(probersMs),
    ' cores',
    `${round(sum(probers.map(({ pid }) => memoryMb(pid))))} MB`,
  );
  yield atLeast(
    'Rounds that were stored, of those due',
    (100 * stored) / ((size * SECONDS * 1000) / INTERVAL_MS),
    99,
    '%',
    `${round(bytes / stored)} bytes each`,
  );
  const onTime = await Promise.all(rounds.map(async (since) => (await since()).percentOnTime));
  yield atLeast(
    'Rounds that start within 1 s, on the slowest prober',
    Math.min(...onTime),
    99,
    '%',
  );
  const shares = await Promise.all(
    probers.map(async (prober) => (await scrape(prober))('rollcall_prober_clusters')),
  );
  yield atMost(
    'The largest share, over the smallest',
    Math.max(...shares) / Math.min(...shares),
    1.15,
    '×',
  );
  yield atMost('Events appended, start included', (await position()) - before, 0, '');

  const failing = clusters.filter(({ server }) => server.endsWith('0.test')).length;
  const failed = Date.now();
  for (const prober of probers) prober.signal('SIGUSR2');
  await until('the alerts', () => hook.taken.length >= failing);
  const alerted = new Set(hook.taken.map(({ json }) => json.subject));
  if (alerted.size !== failing || [...alerted].some((name) => !name?.endsWith('0')))
    throw new Error('The alerts are not those of the clusters that fail.');
  yield atMost(
    'A tenth refuse together: the last alert',
    (hook.taken.at(-1).at - failed) / 1000,
    30,
    ' s',
    `the first after ${round((hook.taken[0].at - failed) / 1000)} s`,
  );
}
