import { beforeAll, expect, test } from 'vitest';
import { defer } from '../support/cleanup.ts';
import { mapsIn } from '../support/config-maps.ts';
import { enrol, newToken, problem } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { quickRounds, startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';
import { throughAgent } from '../support/ways.ts';
import { register } from './steps.ts';

const resource = { apiVersion: 'v1', kind: 'ConfigMap' };
let hub, edge, rollcall, env;

beforeAll(async () => {
  env = { ...(await startBackend('PostgreSQL')).env, ...quickRounds };
  [hub, edge, rollcall] = await Promise.all([
    startKubernetes(),
    startKubernetes(),
    startRollcall({ env, roles: 'api,prober' }),
  ]);
  await register(rollcall, 'hub', hub.kubeconfig());
  await register(rollcall, 'edge', edge.kubeconfig());
});

const startBridge = () => startRollcall({ env, roles: 'bridge' });
const label = (labels, caller = rollcall) => caller.api('PATCH', '/v1/clusters/edge', { labels });
const statusOf = async (name) => (await rollcall.api('GET', `/v1/syncs/${name}`)).body.status;
const untilTarget = (name, target) =>
  expect.poll(async () => (await statusOf(name)).targets).toMatchObject([target]);

/** A sync of the namespace `name` to the clusters that have the label `name`. */
async function startSync(name) {
  const [from, to] = [await mapsIn(hub, name), await mapsIn(edge, name)];
  const flags = ['--kind', 'ConfigMap', '--from', 'hub', '-n', name, '--to', name];
  expect(await rollcall.cli(['sync', 'create', name, ...flags])).toMatchObject({ code: 0 });
  defer(() => rollcall.api('DELETE', `/v1/syncs/${name}`));
  return { from, to };
}

test('a target is brought in step as it joins and recovers, keeps its copies as it leaves, and is pruned', async () => {
  await startBridge();
  const { from, to } = await startSync('life');
  for (const name of ['a', 'b', 'taken']) await from.create(name);
  await to.create('taken', 'theirs');
  await label({ life: '' });
  await expect.poll(to.values).toEqual({ a: '1', b: '1', taken: 'theirs' });
  await untilTarget('life', { state: 'failing', problems: [{ object: 'life/taken' }] });
  expect((await rollcall.cli(['sync', 'get', 'life'])).stdout).toMatch(
    /^edge +life\/taken +.*is no copy/m,
  );

  await edge.kill();
  await untilTarget('life', { state: 'unreachable' });
  await from.remove('a');
  await from.remove('taken');
  await from.set('b', '2');
  await edge.start();
  await untilTarget('life', { state: 'synced' });
  expect(await to.values()).toEqual({ b: '2', taken: 'theirs' });

  await label({ life: null });
  await untilTarget('life', { state: 'left' });
  expect(await to.values()).toHaveProperty('b');
  await rollcall.cli(['sync', 'remove', 'life', '--prune']);
  await expect.poll(async () => (await rollcall.api('GET', '/v1/syncs/life')).status).toBe(404);
  expect(await to.values()).toEqual({ taken: 'theirs' });
});

test('a sync that is changed in place keeps the copies that it still selects', async () => {
  await startBridge();
  const { from, to } = await startSync('changed');
  await label({ changed: '' });
  for (const name of ['a', 'b']) await from.create(name);
  await expect.poll(to.values).toEqual({ a: '1', b: '1' });
  const update = (...flags) => rollcall.cli(['sync', 'update', 'changed', ...flags]);
  expect((await update('--to-namespace', 'other')).stderr).toMatch(/cannot change/);

  expect(await update('--field-selector', 'metadata.name=a')).toMatchObject({ code: 0 });
  await from.set('a', '2');
  await expect.poll(to.values).toEqual({ a: '2' });
  await update('--field-selector', '');
  await expect.poll(to.values).toEqual({ a: '2', b: '1' });
  await untilTarget('changed', { state: 'synced', problems: [] });
});

test('one bridge runs a sync, another takes over when it dies, and a removal leaves the copies', async () => {
  const { from, to } = await startSync('shared');
  await label({ shared: '' });
  await from.create('a');
  expect(await statusOf('shared')).toMatchObject({
    state: 'waiting',
    message: expect.stringContaining('role bridge'),
  });
  const first = await startBridge();
  await untilTarget('shared', { state: 'synced' });
  await startBridge();
  const watches = async () =>
    (await hub.api('GET', '/metrics')).match(
      /^apiserver_longrunning_requests\{.*resource="configmaps".*scope="namespace".*\} (\d+)$/m,
    )[1];
  await from.create('b');
  await expect.poll(to.values).toEqual({ a: '1', b: '1' });
  const watched = Number(await watches());

  await first.kill();
  await expect.poll(async () => Number(await watches())).toBe(watched - 1);
  await from.remove('a');
  await expect.poll(to.values).toEqual({ b: '1' });
  await rollcall.api('DELETE', '/v1/syncs/shared');
  await expect.poll(async () => Number(await watches())).toBe(watched - 1);
  expect(await to.values()).toEqual({ b: '1' });
});

test('a bounded target gets nothing outside its namespaces, and a bounded source is not read outside them', async () => {
  await startBridge();
  const [inside, outside] = [await mapsIn(edge, 'inside'), await mapsIn(edge, 'outside')];
  for (const { namespace } of [inside, outside])
    await (await mapsIn(hub, namespace)).create('a', '1', { labels: { wide: '' } });
  await register(rollcall, 'bounded', edge.kubeconfig(), {
    namespaces: ['inside'],
    labels: { bounded: '' },
    force: true,
  });
  const create = (name, source) => {
    defer(() => rollcall.api('DELETE', `/v1/syncs/${name}`));
    return rollcall.api('POST', '/v1/syncs', {
      name,
      resource,
      source,
      target: { selector: 'bounded' },
    });
  };
  await create('wide', { cluster: 'hub', labelSelector: 'wide' });
  await create('beyond', { cluster: 'hub', namespace: 'outside' });
  await untilTarget('wide', { state: 'synced' });
  await untilTarget('beyond', {
    state: 'failing',
    message: expect.stringContaining('bounded to the namespaces'),
  });
  expect([await inside.values(), await outside.values()]).toEqual([{ a: '1' }, {}]);
  expect(await create('prying', { cluster: 'bounded' })).toMatchObject(
    problem(403, 'forbidden', 'bounded'),
  );
});

test("only an admin makes a cluster a target, and a target's refusal never shows its credential", async () => {
  await startBridge();
  await startSync('guarded');
  const editor = await newToken(rollcall, 'editor', 'editor');
  expect(await label({ guarded: '' }, editor)).toMatchObject(
    problem(403, 'forbidden', 'target of the sync guarded'),
  );

  const cluster = await enrol(rollcall, 'echo');
  cluster.setFault(({ headers }, response) => {
    if (headers['user-agent'] !== 'rollcall-bridge') return false;
    response.writeHead(403).end(JSON.stringify({ message: `no ${headers.authorization}` }));
  });
  await rollcall.api('PATCH', '/v1/clusters/echo', { labels: { guarded: '' } });
  await untilTarget('guarded', {
    state: 'failing',
    message: throughAgent ? expect.stringMatching(/^no Bearer x+$/) : 'no Bearer [redacted]',
  });
});
