import { beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { RollcallClient } from '#client';
import { enrol, eventsOf, newOrg, newToken, problem } from '../support/fleet.ts';
import { startRollcall } from '../support/rollcall.ts';
import { search } from '../support/search.ts';
import { pod, servingPods } from '../support/simulated-pods.ts';

let rollcall;
let orgs = 0;
beforeAll(async () => {
  rollcall = await startRollcall();
});

const PODS = [pod('web'), pod('legacy', 'log4j-app:2.14', 'shop')];
const isList = (request) => request.url.includes('/pods');
const onList = (handler) => (request, response) =>
  isList(request) && void handler(request, response);

/** An org of its own, with clusters that serve pods. */
async function setUp(clusters) {
  const org = await newOrg(rollcall, `org-${++orgs}`);
  const fleet = { org };
  for (const [name, fields] of Object.entries(clusters)) {
    fleet[name] = await enrol(org, name, fields);
    fleet[name].setFault(servingPods(PODS));
  }
  return fleet;
}

test("get prints kubectl's columns after the cluster, in each format", async () => {
  const { org } = await setUp({ eu: { labels: { env: 'prod' } }, dev: {} });
  const get = (...args) => org.cli(['get', '--clusters', 'env=prod', ...args]);
  const byImage = async (...args) => (await get('po', '-A', '--image', 'log4j', ...args)).stdout;
  expect(await byImage()).toMatch(
    /^CLUSTER +NAMESPACE +NAME +READY +STATUS +RESTARTS +AGE\neu +shop +legacy +1\/1 .*12d\n$/,
  );
  expect(await byImage('-o', 'wide')).toMatch(/AGE +IP +NODE\n.*node-1\n$/);
  expect(await byImage('-o', 'name')).toBe('eu shop pod/legacy\n');
  expect(await byImage('-o', 'csv')).toMatch(/^\uFEFFCLUSTER,NAMESPACE,NAME,.*\r\neu,shop,legacy,/);
  const lines = [
    { cluster: 'eu', object: { apiVersion: 'v1', kind: 'Pod', ...PODS[1] } },
    { done: { asked: 1, answered: 1 } },
  ];
  expect(
    (await byImage('-o', 'json'))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual(lines);
  expect(parseAllDocuments(await byImage('-o', 'yaml')).map((one) => one.toJS())).toEqual(lines);
  expect(await get('pods', '--image', 'log4j')).toMatchObject({
    code: 0,
    stdout: '',
    stderr: expect.stringMatching(/Nothing found.*\n.*"default".*-A/),
  });
});

test('a dead, slow, forbidden or endless cluster costs only its row, and the exit code shows it', async () => {
  const fleet = await setUp({ good: {}, dead: {}, slow: {}, closed: {}, endless: {}, cut: {} });
  const { org, dead, slow, closed, endless, cut } = fleet;
  await dead.stop();
  slow.setFault('drip');
  closed.setFault('no-rbac');
  endless.setFault(
    onList((_, response) => response.end('{"items":[],"metadata":{"continue":"a"}}')),
  );
  cut.setFault(
    onList((request, response) => response.write('{"items":[', () => request.socket.destroy())),
  );
  const { found, errors, done } = await search(org, 'resource=pods&timeout=2s');
  expect(found).toEqual(['good/default/web', 'good/shop/legacy']);
  expect(
    Object.entries(errors)
      .map(([name, error]) => `${name} ${error.split(':')[0]}`)
      .sort(),
  ).toEqual([
    'closed Forbidden',
    'cut ConnectionReset',
    'dead ConnectionRefused',
    'endless UnexpectedResponse',
    'slow Timeout',
  ]);
  expect(done).toEqual({ asked: 6, answered: 1 });
  expect(await org.cli(['get', 'pods', '-A', '--image', 'redis', '--timeout', '2s'])).toMatchObject(
    {
      code: 2,
      stderr: expect.stringContaining('5 of 6 clusters did not answer'),
    },
  );
});

test("a proxy's 404 is not taken for an object that does not exist", async () => {
  const { org, gone } = await setUp({ gone: {} });
  gone.setFault(onList((_, response) => response.writeHead(404).end('<html>No backend</html>')));
  const { done } = await search(org, 'resource=pods&namespace=default&name=web');
  expect(done).toEqual({ asked: 1, answered: 0 });
});

test('a second search uses the connection of the first, and survives its loss', async () => {
  const { org, eu } = await setUp({ eu: {} });
  const [serve, used] = [servingPods(PODS), new Set()];
  let lost = 0;
  eu.setFault(
    onList((request, response) => {
      if (used.has(request.socket) && ++lost) return request.socket.destroy();
      used.add(request.socket);
      serve(request, response);
    }),
  );
  await search(org, 'resource=pods');
  expect([(await search(org, 'resource=pods')).done, lost]).toEqual([{ asked: 1, answered: 1 }, 1]);
});

test('a mistyped resource or selector is never an empty result', async () => {
  const { org } = await setUp({ eu: {} });
  expect((await search(org, 'resource=pdos')).done).toEqual({ asked: 1, answered: 0 });
  for (const [args, says] of [
    [['pdos'], 'No cluster has a resource type "pdos"'],
    [['pods', '--clusters', 'env=prdo'], 'no cluster matches'],
    [['all'], 'is a category'],
    [['pods,svc'], 'must be one resource'],
    [['pods', '..'], "must be an object's name"],
  ])
    expect(await org.cli(['get', ...args])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(says),
    });
});

test('results arrive before a silent cluster times out, and closing the request stops the work', async () => {
  const { org, silent } = await setUp({ good: {}, silent: {} });
  const waiting = new Set();
  silent.setFault(
    onList((_, response) => waiting.add(response.on('close', () => waiting.delete(response)))),
  );
  for await (const line of new RollcallClient(org).search({ resource: 'pods', timeout: '5m' })) {
    if (!line.object) continue;
    await expect.poll(() => waiting.size).toBe(1);
    break;
  }
  await expect.poll(() => waiting.size).toBe(0);
});

test('a list is read page by page, whole, even beyond the bytes that a search may hold', async () => {
  const { org, ...clusters } = await setUp({ a: {}, b: {}, c: {}, d: {} });
  const pods = Array.from({ length: 600 }, (_, index) => pod(`pod-${index}`, 'x'.repeat(20_000)));
  for (const cluster of Object.values(clusters)) cluster.setFault(servingPods(pods));
  const { found, done } = await search(org, 'resource=pods');
  expect([new Set(found).size, found.length, done]).toEqual([
    2400,
    2400,
    { asked: 4, answered: 4 },
  ]);
});

test('a search has the gateway rights of its caller and no more, and each cluster records it', async () => {
  const { org, eu, dev } = await setUp({
    eu: { labels: { env: 'prod' } },
    bounded: { labels: { env: 'prod' }, namespaces: ['shop'] },
    dev: {},
  });
  const none = await newToken(org, 'none', 'viewer', { gateway: 'none' });
  expect(await none.api('GET', '/v1/search?resource=pods')).toMatchObject(
    problem(403, 'forbidden', 'gateway read'),
  );

  const reader = await newToken(org, 'reader', 'viewer', { gateway: 'read', selector: 'env=prod' });
  expect((await search(reader, 'resource=Secret')).done).toEqual({ asked: 2, answered: 0 });
  expect(await search(reader, 'resource=pods')).toMatchObject({
    found: ['bounded/shop/legacy', 'eu/default/web', 'eu/shop/legacy'],
    done: { asked: 2, answered: 2 },
  });
  expect(dev.requests.filter(isList)).toEqual([]);
  expect((await reader.cli(['get', 'pods', '-A'])).stderr).toMatch(
    /1 cluster outside your rights.*In 1 cluster, only/s,
  );
  expect((await search(reader, 'resource=pods&namespace=default')).errors).toEqual({
    bounded: expect.stringMatching(/^Forbidden: .*bounded/),
  });
  expect(eu.requests.filter(({ path }) => path.includes('secrets'))).toEqual([]);
  const accesses = await eventsOf(org, 'type=ClusterAccessed');
  expect(
    accesses.map(({ cluster, actor, data }) => `${cluster} ${actor} ${data.resource}`).sort(),
  ).toEqual(['bounded token:reader pods', 'eu token:reader pods']);
  expect(accesses[0].time).toBe(accesses[1].time);

  const shop = await newToken(org, 'shop', 'viewer', {
    gateway: 'read',
    scope: 'env=prod',
    namespaces: ['shop'],
  });
  expect((await search(shop, 'resource=pods')).found).toEqual([
    'bounded/shop/legacy',
    'eu/shop/legacy',
  ]);
  expect((await search(shop, 'resource=nodes')).done).toEqual({ asked: 2, answered: 0 });
  expect((await search(await newOrg(rollcall, 'stranger'), 'resource=pods')).lines).toEqual([
    { done: { asked: 0, answered: 0 } },
  ]);
});

test('a token that is revoked during a search gets no further page', async () => {
  const { org, eu } = await setUp({ eu: {} });
  const reader = await newToken(org, 'reader', 'viewer', { gateway: 'read' });
  const serve = servingPods(Array.from({ length: 600 }, (_, index) => pod(`pod-${index}`)));
  eu.setFault(
    onList((request, response) =>
      org.api('DELETE', '/v1/tokens/reader').then(() => serve(request, response)),
    ),
  );
  const { found, errors } = await search(reader, 'resource=pods');
  expect([found.length, errors.eu]).toEqual([250, expect.stringMatching(/^Unauthenticated/)]);
});

test("neither a cluster's token nor its control characters reach the terminal", async () => {
  const { org, echo, failing } = await setUp({ echo: {}, failing: {} });
  echo.setFault(servingPods([pod(`\x1b[2J${echo.token}`)]));
  const status = { kind: 'Status', message: `\x1b[2J ${failing.token}` };
  failing.setFault(onList((_, response) => response.writeHead(500).end(JSON.stringify(status))));
  for (const format of ['table', 'csv', 'json', 'yaml', 'name']) {
    const { stdout, stderr } = await org.cli(['get', 'pods', '-o', format]);
    expect(stdout).toContain('[2Jxxxxxxxx');
    for (const text of ['\x1b', echo.token, failing.token])
      expect(stdout + stderr).not.toContain(text);
  }
});

test('a search that a restart cuts off fails, and does not look complete', async () => {
  const { org, silent } = await setUp({ silent: {} });
  silent.setFault(onList(() => {}));
  const searching = org.cli(['get', 'pods', '--timeout', '5m']);
  await expect.poll(() => silent.requests.some(isList)).toBe(true);
  await rollcall.stop();
  expect(await searching).toMatchObject({ code: 1, stderr: expect.stringContaining('incomplete') });
});
