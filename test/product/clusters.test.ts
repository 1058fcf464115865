import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { clusterSchema, eventSchema } from '#contract';
import { enrol, eventsOf, newOrg, problem, register, simulate } from '../support/fleet.ts';
import { startRollcall } from '../support/rollcall.ts';

let rollcall, org;
let orgs = 0;
beforeAll(async () => {
  rollcall = await startRollcall({ roles: 'api' });
});
beforeEach(async () => {
  org = await newOrg(rollcall, `org-${++orgs}`);
});

const get = async (path) => (await org.api('GET', `/v1/clusters${path}`)).body;
const patch = (name, body, options) => org.api('PATCH', `/v1/clusters/${name}`, body, options);
const names = async (query) => (await get(`?${query}`)).clusters.map(({ name }) => name);

describe('registration', () => {
  test('answers with the cluster, its inventory and its first conditions', async () => {
    const cluster = await simulate({ nodes: [{ nvidiaGpu: 8 }, { amdGpu: 2 }, {}] });
    const { status, body } = await register(org, 'prod', cluster, { labels: { env: 'prod' } });
    expect(status).toBe(201);
    expect(clusterSchema.strict().parse(body)).toMatchObject({
      provider: 'byo',
      endpoint: cluster.server,
      caData: cluster.caData,
      nodes: 3,
      nvidiaGpu: 8,
      amdGpu: 2,
      default: false,
      labels: { env: 'prod' },
      kubernetesVersion: 'v1.34.3',
      ingressClasses: ['nginx'],
      credential: { kind: 'token', generation: 1, expires: null },
      conditions: [
        { type: 'Ready', status: 'True', reason: 'Healthy' },
        { type: 'CredentialFresh', status: 'Unknown', reason: 'ExpiryUnknown' },
        { type: 'NodesReady', status: 'True' },
        { type: 'WebhooksAvailable', status: 'True' },
        { type: 'APIServicesAvailable', status: 'True' },
        { type: 'ControllersRunning', reason: 'NotApplicable' },
        { type: 'DNSAvailable', status: 'True' },
        { type: 'VersionSupported', status: 'True' },
      ],
    });
    expect(await get('/prod')).toEqual(body);
    for (const event of await eventsOf(org)) expect(eventSchema.parse(event)).toEqual(event);
  });

  test('takes a static credential', async () => {
    const { server, caData, token } = await simulate();
    const { status } = await org.api('POST', '/v1/clusters', {
      name: 'a',
      static: { server, caData, token },
    });
    expect(status).toBe(201);
  });

  test('a cluster that answers but is not ready is registered as False', async () => {
    const cluster = await simulate();
    cluster.setFault('readyz-failing');
    expect((await register(org, 'sick', cluster)).body.conditions[0]).toMatchObject({
      status: 'False',
      reason: 'ControlPlaneUnhealthy',
    });
  });

  test.each([
    ['hang', 'cluster_unreachable', 'Timeout'],
    ['drip', 'cluster_unreachable', 'Timeout'],
    ['redirect', 'cluster_unreachable', 'UnexpectedResponse'],
    ['html', 'cluster_unreachable', 'UnexpectedResponse'],
    ['reset', 'cluster_unreachable', 'ConnectionReset'],
    ['forbidden', 'credential_rejected', 'Forbidden'],
  ])('the fault %s is refused as %s, and nothing is stored', async (fault, code, reason) => {
    const cluster = await simulate();
    cluster.setFault(fault);
    const before = await eventsOf(org);
    const reply = await register(org, 'bad', cluster, { probe: { timeout: '1s' } });
    expect(reply).toMatchObject(problem(422, code, reason));
    expect(await eventsOf(org)).toEqual(before);
    expect(await names('')).toEqual([]);
  });

  test('a dry run checks everything and stores nothing', async () => {
    const cluster = await simulate();
    const before = await eventsOf(org);
    const body = { name: 'maybe', kubeconfig: cluster.kubeconfig() };
    expect(await org.api('POST', '/v1/clusters?dryRun=true', body)).toMatchObject({
      status: 200,
      body: { nodes: 1 },
    });
    expect(await eventsOf(org)).toEqual(before);
  });

  test("Rollcall's own port is never dialled", async () => {
    const body = {
      name: 'self',
      static: { server: rollcall.url.replace('http', 'https'), token: 'any' },
    };
    expect(await org.api('POST', '/v1/clusters', body)).toMatchObject(
      problem(422, 'address_not_allowed', 'own'),
    );
  });
});

describe('rotation', () => {
  test('keeps the uid and every omitted field', async () => {
    const settings = {
      namespaces: ['team'],
      labels: { env: 'prod' },
      provider: 'eks',
      default: true,
    };
    const cluster = await enrol(org, 'prod', settings);
    const { uid, registered } = await get('/prod');
    cluster.setToken('the-next-token');
    expect(await register(org, 'prod', cluster)).toMatchObject({
      status: 201,
      body: { ...settings, uid, registered, credential: { generation: 2 } },
    });
    expect(await eventsOf(org, 'type=ClusterRotated')).toMatchObject([
      { data: { credential: { generation: 2 }, previous: { credential: { generation: 1 } } } },
    ]);
  });

  test('that fails leaves the old credential in place', async () => {
    const cluster = await enrol(org, 'prod');
    const kubeconfig = cluster.kubeconfig().replace(cluster.token, 'wrong');
    expect(await register(org, 'prod', cluster, { kubeconfig })).toMatchObject(
      problem(422, 'credential_rejected'),
    );
    expect(await get('/prod/status')).toEqual({ connected: true, version: 'v1.34.3' });
  });

  test('with the same credential is none, and refreshes the inventory', async () => {
    const cluster = await enrol(org, 'prod');
    cluster.setNodes([{}, {}]);
    expect((await register(org, 'prod', cluster)).body).toMatchObject({
      nodes: 2,
      credential: { generation: 1 },
    });
    await cluster.stop();
    expect((await register(org, 'prod', cluster, { provider: 'k3s' })).body).toMatchObject({
      provider: 'k3s',
    });
    expect(await eventsOf(org, 'type=ClusterRotated')).toEqual([]);
  });
});

describe('identity', () => {
  test('one cluster under two names is refused, unless forced or bounded apart', async () => {
    const cluster = await enrol(org, 'first', { namespaces: ['a', 'b'] });
    const duplicate = problem(409, 'duplicate_cluster', 'first');
    expect(await register(org, 'whole', cluster)).toMatchObject(duplicate);
    expect((await register(org, 'apart', cluster, { namespaces: ['c'] })).status).toBe(201);
    expect((await register(org, 'clone', cluster, { force: true })).status).toBe(201);
    expect((await register(org, 'clone', cluster)).status).toBe(201);
    expect((await register(await newOrg(rollcall, 'neighbour'), 'theirs', cluster)).status).toBe(
      201,
    );
  });

  test('a name cannot be pointed at another cluster, unless forced', async () => {
    const first = await enrol(org, 'prod');
    first.setToken('no-rights');
    first.setFault('no-rbac');
    expect((await register(org, 'prod', first)).body).toMatchObject({
      identity: first.identity,
      nodes: null,
    });

    const other = await simulate();
    expect(await register(org, 'prod', other)).toMatchObject(
      problem(409, 'different_cluster', 'force'),
    );
    expect((await register(org, 'prod', other, { force: true })).body).toMatchObject({
      identity: other.identity,
    });
  });
});

test('lists filter and page by name, without caData', async () => {
  await enrol(org, 'c', { labels: { env: 'dev' }, provider: 'kind' });
  await enrol(org, 'a-2', { labels: { env: 'prod', canary: '' } });
  await enrol(org, 'a1', { labels: { env: 'prod' } });
  await enrol(org, 'b');

  expect(await names('')).toEqual(['a-2', 'a1', 'b', 'c']);
  expect(await names('selector=env=prod,!canary')).toEqual(['a1']);
  expect(await names('provider=kind')).toEqual(['c']);
  expect([await names('ready=True&limit=1'), await names('ready=False')]).toEqual([['a-2'], []]);

  const first = await get('?selector=env&limit=2');
  expect(first).toMatchObject({ next: 'a1', position: (await eventsOf(org)).length });
  expect(first.clusters[0]).not.toHaveProperty('caData');
  const second = await get(`?selector=env&limit=2&cursor=${first.next}`);
  expect([second.clusters.map(({ name }) => name), second.next]).toEqual([['c'], undefined]);
});

describe('a patch', () => {
  test('merges, resets with null, and records previous values', async () => {
    await enrol(org, 'prod', {
      provider: 'eks',
      labels: { env: 'prod', old: 'x' },
      probe: { interval: '1m' },
    });
    const { body } = await patch('prod', {
      provider: null,
      labels: { old: null, constructor: 'y' },
      probe: { timeout: '2s' },
    });
    expect(body.labels).toEqual({ env: 'prod', constructor: 'y' });
    expect(body).toMatchObject({ provider: 'byo', probe: { interval: '1m', timeout: '2s' } });
    await patch('prod', { provider: 'byo' });
    expect(await eventsOf(org, 'type=ClusterUpdated')).toMatchObject([
      {
        actor: 'token:admin',
        data: { provider: 'byo', previous: { provider: 'eks', labels: { old: 'x' } } },
      },
    ]);
  });

  test('is judged by its result', async () => {
    const labels = Object.fromEntries(Array.from({ length: 64 }, (_, index) => [`k${index}`, '']));
    await enrol(org, 'full', { labels });
    expect(await patch('full', { labels: { more: '' } })).toMatchObject(
      problem(400, 'invalid_request', '64'),
    );
    expect(await patch('full', { authInfo: { user: { kind: 'Secret' } } })).toMatchObject(
      problem(400, 'invalid_request', 'authInfo.user.name'),
    );
  });

  test('honours If-Match, and the ETag never gives a 304', async () => {
    await enrol(org, 'prod');
    const { etag } = (await org.api('GET', '/v1/clusters/prod')).headers;
    const conditional = { headers: { 'if-none-match': etag, 'cache-control': 'max-age=1' } };
    expect((await org.api('GET', '/v1/clusters/prod', undefined, conditional)).status).toBe(200);
    const headers = { 'if-match': etag };
    expect((await patch('prod', { provider: 'a' }, { headers })).status).toBe(200);
    expect(await patch('prod', { provider: 'b' }, { headers })).toMatchObject(
      problem(412, 'stale_revision'),
    );
  });

  test('moves the default', async () => {
    await enrol(org, 'a', { default: true });
    await enrol(org, 'b', { default: true });
    expect((await get('')).clusters.map((cluster) => cluster.default)).toEqual([false, true]);
    await patch('a', { default: true });
    expect((await get('')).clusters.map((cluster) => cluster.default)).toEqual([true, false]);
  });
});

test('removal needs no cluster, keeps the history, and frees the name for a new uid', async () => {
  const cluster = await enrol(org, 'prod');
  const { uid } = await get('/prod');
  await cluster.stop();
  expect(await get('/prod/status')).toMatchObject({
    connected: false,
    reason: 'ConnectionRefused',
  });
  expect((await org.api('DELETE', '/v1/clusters/prod')).body).toEqual({ removed: true });
  expect((await org.api('DELETE', '/v1/clusters/prod')).body).toEqual({ removed: false });

  await enrol(org, 'prod');
  const lives = await eventsOf(org, 'cluster=prod&type=ClusterRegistered,ClusterDeregistered');
  expect(lives.map((event) => event.uid === uid)).toEqual([true, true, false]);
});

test("the endpoint is the longest match for the client's address", async () => {
  const serverEndpoints = [
    { clientCIDR: '10.0.0.0/8', serverAddress: 'wide.internal' },
    { clientCIDR: '10.1.0.0/16', serverAddress: 'near.internal:6443' },
    { clientCIDR: '127.0.0.0/8', serverAddress: 'local' },
  ];
  const { server } = await enrol(org, 'prod', { serverEndpoints });
  const choose = async (query) => (await get(`/prod/endpoint?${query}`)).serverAddress;
  const queries = ['clientIp=10.1.2.3', 'clientIp=10.2.0.1', 'clientIp=2001:db8::1', ''];
  expect(await Promise.all(queries.map(choose))).toEqual([
    'near.internal:6443',
    'wide.internal',
    server,
    'local',
  ]);
});
