import pg from 'pg';
import { beforeAll, expect, test } from 'vitest';
import { migrations, openRegistry } from '#registry';
import { createAuthenticator } from '#registry/access';
import { claimTasks, loadTargets, RoundRecorder } from '#registry/health';
import { removeCluster, updateCluster } from '#registry/lifecycle';
import { openRuntime, readSettings, SHARD_COUNT } from '#runtime';
import { defer } from '../support/cleanup.ts';
import { conditionOf, enrol, newOrg, reasonsOf, untilReason } from '../support/fleet.ts';
import { quickRounds } from '../support/modes.ts';
import { startPostgres } from '../support/postgres.ts';
import { subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';
import { allEvents } from './steps.ts';

const range = (length) => Array.from({ length }, (_, index) => index);
const patch = (org, name, body) => org.api('PATCH', `/v1/clusters/${name}`, body);
let postgres;

beforeAll(async () => {
  postgres = await startPostgres();
});

async function twoOrgs({ env = {}, roles = undefined } = {}) {
  const database = await postgres.createDatabase();
  const rollcall = await startRollcall({
    roles,
    env: { DATABASE_URL: database.url, ROLLCALL_RATE_LIMIT: '0', ...quickRounds, ...env },
  });
  return { database, rollcall, a: await newOrg(rollcall, 'a'), b: await newOrg(rollcall, 'b') };
}

async function holdHead(database, org) {
  const client = new pg.Client(database.url);
  await client.connect();
  defer(() => client.end());
  await client.query('begin');
  await client.query('select from log_heads where org = $1 for update', [org]);
  return {
    waiters: () => database.query('select distinct pid from pg_locks where not granted'),
    release: () => client.query('commit'),
  };
}

/** The server's registry, opened in this process too. */
async function registryOf(rollcall) {
  const runtime = await openRuntime(readSettings({}, rollcall.env), { migrations, timeouts: true });
  defer(runtime.close);
  return openRegistry(runtime);
}

test("while one org's log is held and its writers wait, another alerts and writes", async () => {
  const { database, a, b } = await twoOrgs();
  const [prodOfA, prodOfB] = [await enrol(a, 'prod'), await enrol(b, 'prod')];
  const [pagerOfA, pagerOfB] = [await subscribe(a, 'pager'), await subscribe(b, 'pager')];
  const head = await holdHead(database, 'a');
  await prodOfA.stop();
  await expect.poll(head.waiters).not.toEqual([]);
  const answered = [];
  const writes = range(40).map(async (turn) => {
    answered.push((await patch(a, 'prod', { labels: { turn: String(turn) } })).status);
  });
  await expect.poll(async () => (await head.waiters()).length).toBeGreaterThan(1);

  await prodOfB.stop();
  for (const turn of range(5))
    expect((await patch(b, 'prod', { labels: { turn: String(turn) } })).status).toBe(200);
  await expect.poll(pagerOfB.alerts).toEqual(['trigger prod']);
  // All of that came before the first of A's waits for its lock ran out.
  expect(answered).toEqual([]);
  expect(await head.waiters()).toHaveLength(2);
  expect((await a.api('GET', '/v1/clusters')).status).toBe(200);

  await Promise.all(writes);
  expect(answered).toEqual(Array(40).fill(503));
  await head.release();
  await expect.poll(pagerOfA.alerts).toEqual(['trigger prod']);
  expect(await reasonsOf(a, 'prod')).toEqual(['Healthy', 'ConnectionRefused']);
});

test('a held org stops no other from going stale or expiring, and does not stay green', async () => {
  const env = { ROLLCALL_STALE_AFTER: '2s', ROLLCALL_PROBE_TIMEOUT: '1s' };
  const { database, rollcall, a, b } = await twoOrgs({ env, roles: 'api' });
  const [stalled, fresh] = [await registryOf(rollcall), await registryOf(rollcall)];
  const principal = await createAuthenticator(fresh)(a.token);
  await enrol(a, 'prod');
  await enrol(a, 'brief', { ttl: '2s' });
  const head = await holdHead(database, 'a');
  const removal = removeCluster(stalled, principal, 'prod').catch((error) => error.name);
  await enrol(b, 'prod');
  await enrol(b, 'brief', { ttl: '2s' });

  await expect.poll(() => reasonsOf(b, 'prod')).toEqual(['Healthy', 'HeartbeatStale']);
  await expect.poll(() => conditionOf(b, 'brief')).toBeUndefined();
  await untilReason(a, 'prod', 'HeartbeatStale');
  expect(await reasonsOf(a, 'prod')).toEqual(['Healthy']);
  expect((await b.api('GET', '/v1/clusters')).body.unrecorded).toBeUndefined();

  // A prober that has met the lock spends no more of its places for chores on that org.
  expect(await removal).toBe('DatabaseUnavailable');
  await database.query("update cluster_upkeep set inventory_due = now() - interval '1 s'");
  const claim = (registry) => claimTasks(registry, 'inventory', { shards: range(SHARD_COUNT) }, 32);
  expect(await claim(stalled)).toEqual([]);
  expect(await claim(fresh)).toHaveLength(2);

  await head.release();
  await expect.poll(() => reasonsOf(a, 'prod')).toEqual(['Healthy', 'HeartbeatStale']);
  await expect.poll(() => conditionOf(a, 'brief')).toBeUndefined();
});

test('an org whose stored state is damaged stops no probe or alert of another', async () => {
  const { database, rollcall, a, b } = await twoOrgs();
  await enrol(a, 'prod');
  const prod = await enrol(b, 'prod');
  await subscribe(a, 'pager');
  const pager = await subscribe(b, 'pager', { for: '1s' });
  await rollcall.stop();
  await database.query(`
    update clusters set state = (state::jsonb - 'probe')::json where org = 'a';
    insert into notifier_orgs values ('a', '{}') on conflict (org) do update set desk = '{}';
    update log_checkpoints set position = 0 where org = 'a'`);
  await rollcall.restart();

  await prod.stop();
  await expect.poll(pager.alerts).toEqual(['trigger prod']);
  const { body } = await rollcall.api('GET', '/metrics');
  expect(body).toContain('rollcall_errors_total{task="refresh roster"}');
  expect(body).toContain('rollcall_errors_total{task="follow logs"}');
});

test("a cluster's rounds count in order, though the first ones wait for its org's log", async () => {
  const { database, rollcall, a } = await twoOrgs({ roles: 'api' });
  await enrol(a, 'prod');
  const registry = await registryOf(rollcall);
  const [target] = await loadTargets(registry, 'a');
  const recorder = new RoundRecorder(registry);
  const head = await holdHead(database, 'a');

  // A healthy round that overtook the failures would make them outdated, and hide the outage.
  const reasons = [...Array(3).fill('ConnectionRefused'), ...Array(2).fill('Healthy')];
  for (const [index, reason] of reasons.entries()) {
    const started = Date.now() + 1000 * (index + 1);
    await recorder.record([{ target, started, ended: started, reason, message: '' }]);
  }
  await head.release();
  await recorder.stop();
  expect(await reasonsOf(a, 'prod')).toEqual(['Healthy', 'ConnectionRefused', 'Healthy']);
});

test("events and clusters that were stored past today's limits stay readable", async () => {
  const { rollcall, a } = await twoOrgs({ roles: 'api' });
  await enrol(a, 'prod');
  const registry = await registryOf(rollcall);
  const principal = await createAuthenticator(registry)(a.token);
  const nodeSelector = Object.fromEntries(range(50).map((at) => [`l${at}`, 'v'.repeat(60)]));
  const planningOf = (turn) => ({
    overrideNodeSelector: Array(256).fill({ deployable: `d${turn}`, nodeSelector }),
  });
  for (const turn of range(4))
    await updateCluster(registry, principal, 'prod', { planning: planningOf(turn) });

  const { body } = await patch(a, 'prod', { labels: { still: 'editable' } });
  expect(body).toMatchObject({ labels: { still: 'editable' }, planning: planningOf(3) });
  const events = await allEvents(a, 'type=ClusterUpdated');
  expect(events.map(({ data }) => data.planning)).toEqual([...range(4).map(planningOf), undefined]);
  const watch = await a.watch('?after=0&type=ClusterUpdated');
  await expect.poll(() => watch.events.length).toBe(5);
});

test('a list of very large clusters comes in pages, and is refused whole', async () => {
  const { database, a } = await twoOrgs({ roles: 'api' });
  await enrol(a, 'c00');
  await database.query(`
    insert into clusters (org, name, uid, is_default, troubled, state)
    select org, copy, gen_random_uuid(), false, false,
      (state::jsonb || jsonb_build_object('name', copy, 'provider', repeat('x', 5000000)))::json
    from clusters, generate_series(10, 36) as number, concat('c', number) as copy`);

  const { body } = await a.api('GET', '/v1/clusters?limit=1000');
  expect([body.clusters.length, body.next]).toEqual([7, 'c15']);
  const last = (await a.api('GET', '/v1/clusters?limit=1000&cursor=c34')).body;
  expect([last.clusters.map(({ name }) => name), last.next]).toEqual([['c35', 'c36'], undefined]);
  expect((await a.api('GET', '/v1/clusters')).body.code).toBe('too_large');
});
