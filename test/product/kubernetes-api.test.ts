import { beforeAll, expect, test } from 'vitest';
import { enrol, moreRounds, newOrg, newToken, untilReason } from '../support/fleet.ts';
import { watchRaw } from '../support/gateway.ts';
import { profilesPath } from '../support/cluster-profiles.ts';
import { quickRounds } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';

const PROFILES = profilesPath('default');
let rollcall;

beforeAll(async () => {
  rollcall = await startRollcall({ env: quickRounds });
});

const get = async (path, caller = rollcall) => (await caller.api('GET', path)).body;
const names = ({ items }) => items.map(({ metadata }) => metadata.name);
const label = (name, labels) => rollcall.api('PATCH', `/v1/clusters/${name}`, { labels });

test('the pages of a list show one moment, whatever changes between them', async () => {
  for (const name of ['p1', 'p2', 'p3', 'p4'])
    await enrol(rollcall, name, { labels: { paged: 'yes' } });
  const path = `${PROFILES}?labelSelector=paged%3Dyes`;
  const whole = await get(path);
  const first = await get(`${path}&limit=2`);
  await rollcall.api('DELETE', '/v1/clusters/p3');
  await label('p4', { paged: 'no' });
  await enrol(rollcall, 'p5', { labels: { paged: 'yes' } });

  const second = await get(`${path}&limit=2&continue=${first.metadata.continue}`);
  expect([...first.items, ...second.items]).toEqual(whole.items);
  expect(second.metadata).toEqual(whole.metadata);
  expect(names(await get(path))).toEqual(['p1', 'p2', 'p5']);
  expect(names(await get(`${path},x-k8s.io/cluster-manager%3Drollcall`))).toEqual([
    'p1',
    'p2',
    'p5',
  ]);
  expect(names(await get(`${path}&fieldSelector=metadata.name!%3Dp2`))).toEqual(['p1', 'p5']);
});

test('a watch sees changes and its selector, never heartbeats, and can be replayed', async () => {
  const { resourceVersion } = (await get(PROFILES)).metadata;
  const path = `${PROFILES}?watch=1&labelSelector=watched&resourceVersion=${resourceVersion}`;
  const watch = await watchRaw(rollcall, path);
  const cluster = await enrol(rollcall, 'seen');
  await label('seen', { watched: '' });
  await moreRounds(rollcall, 'seen');
  await cluster.stop();
  await untilReason(rollcall, 'seen', 'ConnectionRefused');
  const down = await get(`${PROFILES}/seen`);
  await label('seen', { watched: null });

  await expect.poll(watch.seen).toEqual(['ADDED seen', 'MODIFIED seen', 'DELETED seen']);
  expect(watch.events[1].object).toEqual(down);
  expect(down.status.conditions[0]).toMatchObject({ type: 'ControlPlaneHealthy', status: 'False' });
  const replay = await watchRaw(rollcall, path);
  await expect.poll(() => replay.events).toEqual(watch.events);
});

test('a watch sends initial events and bookmarks when asked, and ends with its token', async () => {
  await enrol(rollcall, 'initial');
  const caller = await newToken(rollcall, 'watcher', 'viewer');
  const query =
    'watch=true&allowWatchBookmarks=true&sendInitialEvents=true&fieldSelector=metadata.name%3Dinitial';
  const watch = await watchRaw(caller, `${PROFILES}?${query}`);
  await newToken(rollcall, 'unrelated', 'viewer');
  await expect.poll(watch.seen).toEqual(['ADDED initial', 'BOOKMARK', 'BOOKMARK']);
  const [end, later] = watch.events.slice(1).map(({ object }) => object.metadata);
  expect(end.annotations).toEqual({ 'k8s.io/initial-events-end': 'true' });
  expect(later).toEqual({ resourceVersion: String(Number(end.resourceVersion) + 1) });
  await rollcall.api('DELETE', '/v1/tokens/watcher');
  await watch.ended;
});

test('a version beyond the log is 410: in the stream for a watch, and as the status for a list', async () => {
  const watch = await watchRaw(rollcall, `${PROFILES}?watch=1&resourceVersion=999999`);
  await watch.ended;
  expect(watch.events).toMatchObject([{ type: 'ERROR', object: { code: 410, reason: 'Expired' } }]);
  expect(await get(`${PROFILES}?resourceVersion=999999`)).toMatchObject({
    kind: 'Status',
    code: 410,
  });
});

test('a Cluster has its endpoints, CA and references, and the condition OK', async () => {
  const near = { clientCIDR: '10.0.0.0/8', serverAddress: '10.0.0.1:6443' };
  const authInfo = { controller: { kind: 'Secret', name: 'edge' } };
  const cluster = await enrol(rollcall, 'edge', { serverEndpoints: [near], authInfo });
  const { items } = await get(
    '/apis/clusterregistry.k8s.io/v1alpha1/clusters?fieldSelector=metadata.name%3Dedge',
  );
  const serverEndpoints = [near, { clientCIDR: '0.0.0.0/0', serverAddress: cluster.server }];
  expect(items[0].spec).toEqual({
    kubernetesApiEndpoints: { serverEndpoints, caBundle: cluster.caData },
    authInfo,
  });
  expect(items[0].status.conditions[0]).toMatchObject({ type: 'OK', status: 'True' });
});

test('another org sees nothing, and cannot tell a name from an unknown one', async () => {
  await enrol(rollcall, 'private');
  const other = await newOrg(rollcall, 'other');
  expect(names(await get(PROFILES, other))).toEqual([]);
  expect(names(await get('/apis/multicluster.x-k8s.io/v1alpha1/clusterprofiles', other))).toEqual(
    [],
  );
  const [known, unknown] = await Promise.all(
    ['private', 'unknown'].map((name) => get(`${PROFILES}/${name}`, other)),
  );
  expect(known).toEqual({
    ...unknown,
    code: 404,
    message: unknown.message.replace('unknown', 'private'),
  });
});

test.each([
  ['POST', '', 405, /POST \/v1\/clusters/],
  ['DELETE', '/p1', 405, /DELETE \/v1\/clusters/],
  ['PUT', '/p1/status', 405, /PATCH \/v1\/clusters/],
  ['GET', '?labelSelector=a%3D%3D%3Db', 400, /labelSelector/],
  ['GET', '?fieldSelector=spec.x%3Dy', 400, /metadata.name/],
  ['GET', '?continue=nonsense', 400, /continue/],
  ['GET', '?limit=1&limit=2', 400, /limit/],
  ['GET', '/%00', 404, /serves clusterprofiles/],
])('%s %s is a %i Status that gives the remedy', async (method, rest, code, message) => {
  const { body } = await rollcall.api(method, PROFILES + rest);
  expect(body).toMatchObject({ kind: 'Status', code, message: expect.stringMatching(message) });
});
