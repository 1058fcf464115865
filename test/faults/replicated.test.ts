import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { openCredential } from '#registry/clusters';
import { readModels } from '../../packages/registry/tables.ts';
import { openBeside } from '../support/beside.ts';
import { enrol } from '../support/fleet.ts';
import { startBackend } from '../support/modes.ts';
import { startPgBouncer } from '../support/pgbouncer.ts';
import { subscribe } from '../support/receivers.ts';
import { runCli, startRollcall } from '../support/rollcall.ts';
import { checks, violations } from './checker.ts';
import { diceOf } from './dice.ts';
import { ask, faults, untilReady } from './faults.ts';
import {
  emptyHistory,
  keepFailing,
  keepWatching,
  keepWriting,
  patiently,
  recordLog,
} from './workload.ts';

const [firstSeed, lastSeed = firstSeed] = (process.env.SEEDS ?? '0-2').split('-').map(Number);
const seeds = Array.from({ length: lastSeed - firstSeed + 1 }, (_, index) => firstSeed + index);

/** Each three seeds from 0 on share one shuffled deck, so together they inject every fault. */
const faultsOf = (seed: number) =>
  diceOf(`deck ${Math.floor(seed / 3)}`)
    .shuffle(Object.keys(faults))
    .filter((_, index) => index % 3 === seed % 3);

async function startSystem(seed: number) {
  const backend = await startBackend('PostgreSQL with Redis');
  const pooler = seed % 2 === 1 && (await startPgBouncer(backend.database.url));
  const env = {
    ...backend.env,
    ...(pooler && { DATABASE_URL: pooler.url }),
    ROLLCALL_PROBE_INTERVAL: '500ms',
    ROLLCALL_PROBE_TIMEOUT: '2s',
    ROLLCALL_STALE_AFTER: '5s',
  };
  const pair = (roles: string) => Promise.all([0, 1].map(() => startRollcall({ roles, env })));
  const [api, prober, notifier] = await Promise.all(['api', 'prober', 'notifier'].map(pair));
  return {
    ...backend,
    pooler,
    roles: { api, prober, notifier },
    dice: diceOf(`${seed}`),
    history: emptyHistory(),
  };
}

/** Each prober must probe, and each notifier deliver, while its twin is frozen. */
async function recordRecovery(system, hook) {
  const {
    api: [{ api }],
    prober,
    notifier,
  } = system.roles;
  for (const [role, replicas] of Object.entries(system.roles)) {
    for (const replica of replicas)
      await ask(system, `The ${role} at the end`, 200, 5000, () => replica.api('GET', '/readyz'));
  }
  const echo = await subscribe({ api }, 'echo', { types: ['TokenCreated'] });
  for (const index of [0, 1]) {
    const twins = [prober[1 - index], notifier[1 - index]];
    for (const twin of twins) twin.signal('SIGSTOP');
    const since = new Date(Date.now() + 500).toISOString();
    await ask(system, `Prober and notifier ${index} on their own`, 200, 40_000, async () => {
      await patiently(
        async () =>
          (await api('POST', '/v1/tokens', { name: `last-${index}`, role: 'viewer' })).status < 500,
      );
      const works = async () =>
        echo.taken.some(({ json }) => json.data.data.name === `last-${index}`) &&
        (await api('GET', `/v1/clusters/steady/heartbeats?since=${since}`)).body.heartbeats.length >
          0;
      await patiently(works);
      return { status: 200 };
    });
    for (const twin of twins) twin.signal('SIGCONT');
  }
  await patiently(async () => {
    const { clusters } = (await api('GET', '/v1/clusters')).body;
    const { status } = (await api('GET', '/v1/subscriptions/pager')).body;
    system.history.deliveries = hook.taken.map(({ json }) => json);
    const green = clusters.every(({ conditions }) => conditions[0].status === 'True');
    return (
      green &&
      status.pending === 0 &&
      violations(system.history, { resolves: checks.resolves }).length === 0
    );
  });
}

async function recordStorage({ history, database, roles }) {
  const env = { ...roles.api[0].env, DATABASE_URL: database.url };
  const tables = async () =>
    Promise.all(readModels.map((table) => database.query(`select * from ${table} order by 1, 2`)));
  const live = await tables();
  expect(await runCli(['admin', 'rebuild'], { env })).toMatchObject({ code: 0 });
  history.readModels = { live, rebuilt: await tables() };

  const registry = await openBeside({ env });
  const clusters = await database.query('select org, uid, state from clusters');
  const stored = await database.query(
    "select uid from secrets where org <> '' except select uid::text from subscriptions",
  );
  const opened = [];
  for (const cluster of clusters) {
    const { generation } = await openCredential(registry, cluster);
    if (generation === cluster.state.credential.generation) opened.push(cluster.uid);
  }
  history.credentials = {
    clusters: clusters.map(({ uid }) => uid),
    opened,
    stored: stored.map(({ uid }) => uid),
  };
}

test.each(seeds.map((seed) => [seed, faultsOf(seed).join(', ')]))(
  'seed %i loses nothing and tells no lie through %s',
  { timeout: 600_000 },
  async (seed) => {
    const system = await startSystem(seed);
    const { history, roles } = system;
    const [first] = roles.api;
    const hook = await subscribe(first, 'pager');
    await enrol(first, 'steady');
    const flaky = await Promise.all(
      ['flaky-a', 'flaky-b', 'flaky-c'].map(async (name) => ({
        name,
        hook,
        cluster: await enrol(first, name),
      })),
    );
    for (const api of roles.api) keepWatching(history, api);

    const stop = new AbortController();
    const actors = [
      ...['left', 'right'].map((name) =>
        keepWriting(history, roles.api, diceOf(`${seed} ${name}`), name, stop.signal),
      ),
      ...flaky.map((one) => keepFailing(history, one, diceOf(`${seed} ${one.name}`), stop.signal)),
    ];
    try {
      for (const name of faultsOf(seed)) {
        await sleep(system.dice.between(1500, 4000));
        await faults[name](system);
        await untilReady(system);
      }
    } finally {
      stop.abort();
    }
    await Promise.all(actors);
    await recordRecovery(system, hook);
    await recordStorage(system);
    await recordLog(history, first);

    expect(violations(history)).toEqual([]);
    expect(
      history.writes.filter(({ outcome }) => outcome === 'acknowledged').length,
    ).toBeGreaterThan(20);
    expect(history.outages.filter(({ lasting }) => lasting)).not.toEqual([]);
  },
);
