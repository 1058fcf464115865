import { once } from 'node:events';
import { connect } from 'node:net';
import { beforeAll, expect, test } from 'vitest';
import { defer } from '../support/cleanup.ts';
import { enrol, eventsOf, newOrg, newToken, problem } from '../support/fleet.ts';
import { callRaw, holdOpen, openRaw, relaying } from '../support/gateway.ts';
import { startRollcall } from '../support/rollcall.ts';

const WATCH = '/api/v1/pods?watch=1';

let rollcall;

beforeAll(async () => {
  rollcall = await startRollcall({ roles: 'api', env: { ROLLCALL_MAX_GATEWAY_STREAMS: '3' } });
});

async function orgWithCluster(org, cidrs) {
  const admin = await newOrg(rollcall, org, cidrs);
  const cluster = await relaying(admin, 'prod', { org, answer: holdOpen });
  async function watch(caller = admin) {
    const opened = await openRaw(caller, cluster.at(WATCH));
    opened.response.on('error', () => {}).resume();
    return opened;
  }
  return { admin, cluster, watch };
}

test('taking a range away ends the streams that lie in it, and no others', async () => {
  const { admin, cluster, watch } = await orgWithCluster('ranged', ['127.0.0.0/8']);
  const grant = (allowedCidrs) => rollcall.api('PATCH', '/v1/orgs/ranged', { allowedCidrs });
  const kept = await watch();
  const witness = await watch(await newToken(admin, 'witness', 'viewer', { gateway: 'read' }));

  await grant(['127.0.0.1/32']);
  // The review that ends this stream has seen the new ranges too.
  await admin.api('DELETE', '/v1/tokens/witness');
  await witness.ended;
  await expect.poll(() => cluster.relayed[1].socket.destroyed).toBe(true);
  expect(cluster.relayed[0].socket.destroyed).toBe(false);

  await grant(['127.0.0.2/32']);
  await expect.poll(() => kept.response.destroyed, { timeout: 10_000 }).toBe(true);
  await expect.poll(() => cluster.relayed[0].socket.destroyed).toBe(true);
});

test("an org's streams are limited apart from another's, and a closed one makes room", async () => {
  const [full, other] = [await orgWithCluster('full'), await orgWithCluster('other')];
  const [first] = [await full.watch(), await full.watch(), await full.watch()];
  expect(await full.watch()).toMatchObject({ status: 429, headers: { 'retry-after': '1' } });
  const { body } = await callRaw(full.admin, full.cluster.at(WATCH));
  expect(JSON.parse(body).message).toContain('ROLLCALL_MAX_GATEWAY_STREAMS');
  expect((await other.watch()).status).toBe(200);

  first.response.destroy();
  await expect.poll(async () => (await full.watch()).status).toBe(200);
});

test('pipelined requests give their room back when their connection ends', async () => {
  const { admin, cluster, watch } = await orgWithCluster('pipelined');
  const socket = connect(new URL(rollcall.url).port, '127.0.0.1');
  defer(() => socket.destroy());
  const head = [
    `GET ${cluster.at(WATCH)} HTTP/1.1`,
    'Host: a',
    `Authorization: Bearer ${admin.token}`,
  ];
  socket.write(`${head.join('\r\n')}\r\n\r\n`.repeat(3));
  await once(socket, 'data');
  await expect.poll(() => cluster.relayed.length).toBe(3);
  socket.destroy();
  await expect
    .poll(() => cluster.relayed.every((request) => request.socket.destroyed), { timeout: 10_000 })
    .toBe(true);
  for (let count = 0; count < 3; count++) expect((await watch()).status).toBe(200);
});

test('listing namespaces is recorded, and limited for a token without gateway access', async () => {
  const admin = await newOrg(rollcall, 'listed');
  for (const name of ['one', 'two']) await enrol(admin, name);
  const viewer = await newToken(admin, 'viewer', 'viewer');
  const list = (caller) => caller.api('GET', '/v1/namespaces?name=kube-system');

  for (let count = 0; count < 20; count++) expect((await list(viewer)).status).toBe(200);
  const data = { access: 'read', path: '/api/v1/namespaces/kube-system' };
  expect(await eventsOf(admin, 'type=ClusterAccessed')).toMatchObject([
    { actor: 'token:viewer', cluster: 'one', data },
    { actor: 'token:viewer', cluster: 'two', data },
  ]);
  expect(await list(viewer)).toMatchObject(problem(429, 'rate_limited', 'gateway read'));
  expect((await list(admin)).body.clusters[0]).toEqual({
    name: 'one',
    namespaces: ['kube-system'],
  });
});

test("an org's namespace listings share 16 connections, and leave another org's alone", async () => {
  const [busy, calm] = [await newOrg(rollcall, 'busy'), await newOrg(rollcall, 'calm')];
  const cluster = await enrol(busy, 'slow', { probe: { timeout: '20s' } });
  await enrol(calm, 'quick');
  const held = [];
  cluster.setFault((_, response) => void held.push(response));
  const list = (caller) => caller.api('GET', '/v1/namespaces?name=kube-system');

  const calls = Array.from({ length: 33 }, () => list(busy));
  expect(await Promise.race(calls)).toMatchObject(problem(429, 'rate_limited'));
  await expect.poll(() => held.length).toBeGreaterThanOrEqual(16);
  expect((await list(calm)).status).toBe(200);
  expect(held).toHaveLength(16);

  cluster.setFault(undefined);
  for (const response of held) response.writeHead(404).end();
  const statuses = (await Promise.all(calls)).map(({ status }) => status);
  expect(statuses.filter((status) => status === 200)).toHaveLength(32);
});
