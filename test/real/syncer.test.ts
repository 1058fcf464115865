import { KubeConfig } from '@kubernetes/client-node';
import { Counter, Registry } from 'prom-client';
import { beforeAll, expect, test, vi } from 'vitest';
import { Broker, ClusterFederator, Collision, ResourceSyncer, senderOf } from 'rollcall/syncer';
import { defer } from '../support/cleanup.ts';
import { installOpenCrd } from '../support/cluster-profiles.ts';
import { mapsIn } from '../support/config-maps.ts';
import { startKubernetes } from '../support/kubernetes.ts';

const resource = { apiVersion: 'v1', kind: 'ConfigMap' };
const CLUSTER_ID = 'submariner-io/clusterID';
let east, west, hub;
let namespaces = 0;

async function startCluster() {
  const cluster = await startKubernetes();
  const config = new KubeConfig();
  config.loadFromFile(cluster.kubeconfigFile);
  return Object.assign(cluster, { config });
}

beforeAll(async () => {
  [east, west, hub] = await Promise.all([startCluster(), startCluster(), startCluster()]);
});

async function run(runner) {
  const stopping = new AbortController();
  const stop = () => (stopping.abort(), runner.stopped());
  defer(stop);
  await runner.start(stopping.signal);
  return Object.assign(runner, { stop });
}

/** A new namespace in east, one in west, and a way to start syncers from the first to the second. */
async function route(options = {}) {
  const [from, to] = [
    await mapsIn(east, `from-${++namespaces}`),
    await mapsIn(west, `to-${namespaces}`, options),
  ];
  const start = ({ target = west.config, type = resource, ...more } = {}) => {
    const federator = new ClusterFederator({
      client: target,
      resource: type,
      namespace: to.namespace,
      owner: 'test',
    });
    const source = { sourceClient: east.config, sourceNamespace: from.namespace, resource: type };
    const onError = vi.fn();
    defer(() => expect(onError).not.toHaveBeenCalled());
    return run(new ResourceSyncer({ name: 'test', federator, onError, ...source, ...more }));
  };
  return { from, to, start };
}

const settled = (syncer) => expect.poll(() => syncer.pending).toBe(0);

/** A client that notes the method of each request that is no read. */
function noting(cluster, writes) {
  const send = senderOf(cluster.config);
  return (request) => (request.method === 'GET' || writes.push(request.method), send(request));
}

test('a copy follows its source, with only four fields of its metadata, and each success is counted', async () => {
  const { from, to, start } = await route();
  const counter = new Counter({
    name: 'n',
    help: 'n',
    labelNames: ['direction', 'operation', 'syncer_name'],
    registers: [new Registry()],
  });
  await start({ counter });
  const original = await from.create('a', '1', {
    labels: { l: '1' },
    annotations: { n: '1' },
    generateName: 'x',
  });
  await expect.poll(to.values).toEqual({ a: '1' });
  const { metadata } = await to.get('a');
  expect(metadata).toMatchObject({ labels: { l: '1' }, annotations: { n: '1' } });
  expect([metadata.generateName, metadata.uid === original.metadata.uid]).toEqual([
    undefined,
    false,
  ]);
  await from.set('a', '2');
  await expect.poll(to.values).toEqual({ a: '2' });
  await from.remove('a');
  await expect.poll(to.values).toEqual({});
  await expect
    .poll(async () => (await counter.get()).values)
    .toEqual(
      ['create', 'update', 'delete'].map((operation) => ({
        value: 1,
        labels: { direction: 'None', operation, syncer_name: 'test' },
      })),
    );
});

test('selectors choose the objects, and with no namespace a copy says where it came from', async () => {
  const { from, to, start } = await route();
  for (const name of ['taken', 'skipped'])
    await from.create(name, '1', { labels: { wide: 'yes' } });
  await from.create('unlabelled');
  const syncer = await start({
    sourceNamespace: undefined,
    labelSelector: 'wide',
    fieldSelector: 'metadata.name!=skipped',
  });
  await settled(syncer);
  expect(await to.values()).toEqual({ taken: '1' });
  expect((await to.get('taken')).metadata.labels['submariner-io/originatingNamespace']).toBe(
    from.namespace,
  );
  expect(syncer.get('taken', from.namespace).data).toEqual({ value: '1' });
  expect(
    [syncer.list(), syncer.listBySelector('wide=yes'), syncer.listBySelector('wide=no')].map(
      ({ length }) => length,
    ),
  ).toEqual([1, 1, 0]);
});

test.each([
  ['None', 'east', ['ours', 'plain', 'theirs']],
  ['LocalToRemote', 'east', ['plain']],
  ['RemoteToLocal', 'east', ['theirs']],
  ['RemoteToLocal', undefined, ['ours', 'plain', 'theirs']],
])('the direction %s with the id %s takes %j', async (direction, localClusterId, expected) => {
  const { from, to, start } = await route();
  await from.create('plain');
  await from.create('ours', '1', { labels: { [CLUSTER_ID]: 'east' } });
  await from.create('theirs', '1', { labels: { [CLUSTER_ID]: 'west' } });
  await settled(await start({ direction, localClusterId }));
  expect(Object.keys(await to.values())).toEqual(expected);
});

test('shouldProcess drops events, deletes too, and resourcesEquivalent drops updates', async () => {
  const { from, to, start } = await route();
  for (const name of ['kept', 'never', 'same']) await from.create(name);
  const syncer = await start({
    shouldProcess: ({ metadata }, operation) => metadata.name !== 'never' && operation !== 'delete',
    resourcesEquivalent: (_, after) => after.data.value === 'equivalent',
  });
  await settled(syncer);
  await from.remove('kept');
  await from.set('same', 'equivalent');
  await from.create('last');
  await expect.poll(() => syncer.get('last')).toBeDefined();
  await settled(syncer);
  expect(await to.values()).toEqual({ kept: '1', same: '1', last: '1' });

  syncer.requeue('same');
  await expect.poll(to.values).toMatchObject({ same: 'equivalent' });
});

test('transform changes, skips and requeues, and onSuccessfulSync repeats', async () => {
  const { from, to, start } = await route();
  await from.create('late', '1', { labels: { [CLUSTER_ID]: 'west' } });
  await from.create('skipped');
  const onSuccessfulSync = vi.fn().mockReturnValueOnce(true);
  const transform = (object, requeues, operation) => {
    if (object.metadata.name === 'skipped') return undefined;
    if (requeues < 2) return { requeue: true };
    return {
      object: {
        ...object,
        metadata: { name: 'renamed' },
        data: { value: `${operation} ${requeues}` },
      },
    };
  };
  await settled(await start({ transform, onSuccessfulSync }));
  expect(await to.values()).toEqual({ renamed: 'create 3' });
  expect((await to.get('renamed')).metadata.labels[CLUSTER_ID]).toBe('west');
  expect(onSuccessfulSync.mock.calls.map(([{ data }]) => data.value)).toEqual([
    'create 2',
    'create 3',
  ]);
});

test('creates and deletes keep their order through failures, and updates coalesce', async () => {
  const { from, start } = await route();
  const done = [];
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const federator = {
    distribute: async ({ data }) => void done.push(await held.then(() => data.value)),
    delete: vi.fn(async () => void done.push('delete')).mockRejectedValueOnce(new Error('once')),
  };
  const onError = vi.fn();
  const syncer = await start({ federator, onError });
  await from.create('a', 'first');
  for (const value of ['2', '3', '4']) await from.set('a', value);
  await from.remove('a');
  await from.create('a', 'again');
  await expect.poll(() => syncer.get('a')?.data.value).toBe('again');
  release();
  await settled(syncer);
  expect(done).toEqual(['first', '4', 'delete', 'again']);
  expect(onError).toHaveBeenCalledOnce();
});

test('a resync puts a changed copy right, and writes nothing otherwise', async () => {
  const { from, to, start } = await route();
  const [writes, onSuccessfulSync] = [[], vi.fn()];
  await from.create('a');
  await start({ resyncPeriod: 100, onSuccessfulSync, target: noting(west, writes) });
  await expect.poll(() => onSuccessfulSync.mock.calls.length).toBeGreaterThan(3);
  expect(writes).toEqual(['POST']);
  await to.set('a', 'by hand');
  await expect.poll(to.values).toEqual({ a: '1' });
});

test('start waits for the first list unless told not to', async () => {
  const { from, start } = await route();
  await from.create('a');
  expect((await start({ waitForCacheSync: false })).list()).toEqual([]);
  expect((await start()).list()).toHaveLength(1);
});

test("an object that is not the federator's is reported, and neither overwritten nor deleted", async () => {
  const { from, to, start } = await route();
  await to.create('a', 'theirs');
  await from.create('a');
  const syncer = await start({ onError() {} });
  await expect.poll(() => syncer.errors.get(`${from.namespace}/a`)).toBeInstanceOf(Collision);
  await from.remove('a');
  await settled(syncer);
  await syncer.reconcile();
  expect([syncer.pending, await to.values()]).toEqual([0, { a: 'theirs' }]);
});

test('a missing namespace is retried when it appears', async () => {
  const { from, to, start } = await route({ missing: true });
  await from.create('a');
  const syncer = await start({ onError() {} });
  await expect
    .poll(() => String([...syncer.errors.values()]))
    .toContain(`no namespace ${to.namespace}`);
  await to.createNamespace();
  await expect.poll(to.values).toEqual({ a: '1' });
});

test('a status goes through its subresource', async () => {
  await Promise.all(
    [east, west].map((cluster) =>
      installOpenCrd(cluster, 'example.com', 'Widget', { subresources: { status: {} } }),
    ),
  );
  const { from, to, start } = await route();
  const type = { apiVersion: 'example.com/v1alpha1', kind: 'Widget' };
  const path = ({ namespace }) => `/apis/example.com/v1alpha1/namespaces/${namespace}/widgets`;
  await east.api('POST', path(from), { ...type, metadata: { name: 'w' }, spec: { size: 1 } });
  await east.api('PATCH', `${path(from)}/w/status`, { status: { phase: 'Done' } });
  await settled(await start({ type }));
  expect(await west.api('GET', `${path(to)}/w`)).toMatchObject({
    spec: { size: 1 },
    status: { phase: 'Done' },
  });
});

test('two clusters converge through a broker with no echo, across downtime and an expired watch', async () => {
  const [eastMaps, westMaps, brokered] = await Promise.all([
    mapsIn(east, 'shared'),
    mapsIn(west, 'shared'),
    mapsIn(hub, 'broker'),
  ]);
  const writes = [];
  const start = (localClusterId, cluster, more = {}) =>
    run(
      new Broker({
        localClusterId,
        localClient: noting(cluster, writes),
        brokerClient: noting(hub, writes),
        brokerNamespace: 'broker',
        resources: [{ resource, toBroker: { fieldSelector: 'metadata.namespace=shared' } }],
        onError() {},
        ...more,
      }),
    );
  const converged = (values) =>
    expect
      .poll(() => Promise.all([eastMaps, westMaps, brokered].map((maps) => maps.values())))
      .toEqual([values, values, values]);

  for (const name of ['e1', 'e2', 'e3']) await eastMaps.create(name);
  for (const name of ['w1', 'w2']) await westMaps.create(name);
  const [first] = await Promise.all([
    start('east', east),
    start('west', west, { localNamespace: 'shared' }),
  ]);
  await converged({ e1: '1', e2: '1', e3: '1', w1: '1', w2: '1' });
  expect(writes.splice(0)).toEqual(Array(10).fill('POST'));

  await first.stop();
  await eastMaps.remove('e1');
  await westMaps.remove('w1');
  await expect.poll(brokered.values).not.toHaveProperty('w1');

  // East's watch is held up while its cluster restarts, which expires the version that it asks for.
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const send = noting(east, writes);
  const lists = [];
  const localClient = async (request) => {
    if (request.path.includes('watch=')) await held;
    else if (request.path.includes('fieldSelector')) lists.push(request.path);
    return send(request);
  };
  await start('east', east, { localClient });
  await converged({ e2: '1', e3: '1', w2: '1' });
  expect(writes.splice(0)).toEqual(Array(4).fill('DELETE'));

  await eastMaps.remove('e2');
  await eastMaps.set('e3', '2');
  await east.kill();
  await east.start();
  release();
  await converged({ e3: '2', w2: '1' });
  expect(lists.length).toBeGreaterThan(1);
  expect(writes.sort()).toEqual(['DELETE', 'DELETE', 'PUT', 'PUT']);
});
