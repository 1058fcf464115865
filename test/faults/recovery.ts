// What is recorded once the faults are over.
import { expect } from 'vitest';
import { projections } from '#registry';
import { openCredential } from '#registry/connect';
import { openBeside } from '../support/beside.ts';
import { subscribe } from '../support/receivers.ts';
import { runCli } from '../support/rollcall.ts';
import { checks, violations } from './checker.ts';
import { ask, inEveryOrg, patiently, promised } from './observe.ts';

/** Each prober must probe, each notifier deliver and each bridge copy, while its twin is frozen. */
async function recordEachAlone(system, { from, to }) {
  const { prober, notifier, bridge } = system.roles;
  const [{ api }] = system.roles.api;
  const echo = await subscribe({ api }, 'echo', { types: ['TokenCreated'] });
  for (const index of [0, 1]) {
    const name = `last-${index}`;
    const twins = [prober, notifier, bridge].map((replicas) => replicas[1 - index]);
    for (const twin of twins) twin.signal('SIGSTOP');
    const heartbeats = `/v1/clusters/steady-0/heartbeats?since=${new Date(Date.now() + 500).toISOString()}`;
    await from.create(name);
    await patiently(
      async () => (await api('POST', '/v1/tokens', { name, role: 'viewer' })).status < 500,
    );
    const work = {
      prober: async () => (await api('GET', heartbeats)).body.heartbeats.length > 0,
      notifier: () => echo.taken.some(({ json }) => json.data.data.name === name),
      bridge: async () => name in (await to.values()),
    };
    await Promise.all(
      Object.entries(work).map(([role, done]) =>
        promised(system, `The ${role} ${index} works on its own`, 40_000, done),
      ),
    );
    for (const twin of twins) twin.signal('SIGCONT');
  }
}

/** Records an org's clusters and deliveries, and says whether all is well there. */
async function recordOrg({ apis: [{ api }], history, hook }) {
  const { clusters } = (await api('GET', '/v1/clusters')).body;
  const { status } = (await api('GET', '/v1/subscriptions/pager')).body;
  history.listed = clusters.map(({ uid }) => uid);
  history.deliveries = hook.taken.map(({ json }) => json);
  return (
    clusters.every(({ conditions }) => conditions[0].status === 'True') &&
    status.pending === 0 &&
    violations(history, { resolves: checks.resolves }).length === 0
  );
}

export async function recordRecovery(system, sync) {
  for (const [role, replicas] of Object.entries(system.roles)) {
    for (const replica of replicas)
      await ask(system, `The ${role} at the end`, 200, 5000, () => replica.api('GET', '/readyz'));
  }
  await recordEachAlone(system, sync);
  await sync.record();
  await promised(system, 'All is True and delivered at the end', 60_000, () =>
    inEveryOrg(system, recordOrg),
  );
}

export async function recordStorage({ history, database, roles }) {
  const env = { ...roles.api[0].env, DATABASE_URL: database.url };
  const tables = async () =>
    Promise.all(
      projections
        .flatMap(({ tables }) => tables)
        .map((table) => database.query(`select * from ${table} as whole order by whole::text`)),
    );
  const heads = await database.query('select org, position from log_heads');
  const live = await tables();
  expect(await runCli(['admin', 'rebuild'], { env })).toMatchObject({ code: 0 });
  const rebuilt = await tables();
  // The system still runs, so a cluster with an event between the two readings must differ.
  const headOf = (org) => Number(heads.find((head) => head.org === org).position);
  const moved = rebuilt.flat().filter(({ org, state }) => state?.position > headOf(org));
  const still = (all) => all.flat().filter(({ uid }) => !moved.some((row) => row.uid === uid));
  history.readModels = { live: still(live), rebuilt: still(rebuilt) };

  const registry = await openBeside({ env });
  const clusters = await database.query('select org, name, uid, state from clusters');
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
