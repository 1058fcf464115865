import dns from 'node:dns';
import { writeFile } from 'node:fs/promises';
import net from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { base64, createCa } from '../../test/support/certificates.ts';
import { cleanUp, temporaryFolder } from '../../test/support/cleanup.ts';
import { startHop } from '../../test/support/hop.ts';
import { startProxy } from '../../test/support/proxy.ts';
import { SIMULATED_VERSION, startSimulatedCluster } from '../../test/support/simulated-cluster.ts';
import {
  ClusterClient,
  connectionFromStatic,
  ReadinessProbe,
  requestToken,
  CredentialResolver,
  takeInventory,
} from './index.ts';

const AMPLE = 30_000;
const HEALTHY = { reason: 'Healthy', message: '' };
const loopback = { allowedCidrs: ['127.0.0.0/8', '::1'], ownServices: [] };

afterEach(() => {
  vi.restoreAllMocks();
  return cleanUp();
});

function clientFor({ server, caData, token }, changes, policy = loopback) {
  const input = { server, caData, token, ...changes };
  const client = new ClusterClient(
    { ...input, ...connectionFromStatic(input, { now: new Date() }) },
    policy,
  );
  onTestFinished(() => client.close());
  return client;
}

async function start(options) {
  const cluster = await startSimulatedCluster(options);
  onTestFinished(cluster.stop);
  return { cluster, client: clientFor(cluster) };
}

const takePaths = (cluster) => cluster.requests.splice(0).map(({ path }) => path);
const probes = new WeakMap();
function probe(client, timeoutMs = AMPLE) {
  if (!probes.has(client)) probes.set(client, new ReadinessProbe(client));
  return probes.get(client).run(timeoutMs);
}
const reasonOf = async (client, timeoutMs) => (await probe(client, timeoutMs)).reason;
const certificateOf = ({ cert, key }) => ({ certData: base64(cert), keyData: base64(key) });
const answerOn = (cluster, path, handle) =>
  cluster.setFault(
    (request, response) => request.url.startsWith(path) && handle(response, request),
  );

function advanceClock(ms) {
  const now = performance.now.bind(performance);
  vi.spyOn(performance, 'now').mockImplementation(() => now() + ms);
}

describe('a kept connection', () => {
  test('asks /readyz first, and /version once for each connection, with the credential', async () => {
    const { cluster, client } = await start();
    expect(client.warm).toBe(false);
    expect(await probe(client)).toEqual({ ...HEALTHY, version: SIMULATED_VERSION });
    expect(client.warm).toBe(true);
    expect(await Promise.all([probe(client), probe(client)])).toEqual([HEALTHY, HEALTHY]);
    expect(cluster.requests.at(-1).authorization).toBe(`Bearer ${cluster.token}`);
    expect(takePaths(cluster)).toEqual(['/readyz', '/version', '/readyz', '/readyz']);
    expect(cluster.connections).toBe(1);
  });

  test('fails exactly the rounds that fail, and asks /version again on a new connection', async () => {
    const { cluster, client } = await start();
    await probe(client);
    cluster.failNext(2);
    const failure = { reason: 'ControlPlaneUnhealthy', message: expect.stringContaining('etcd') };
    expect([await probe(client), await probe(client)]).toEqual([failure, failure]);
    client.reconnect();
    expect(await probe(client)).toEqual({ ...HEALTHY, version: SIMULATED_VERSION });
    expect(cluster.connections).toBe(2);
    await expect.poll(() => cluster.openConnections).toBe(1);
  });

  test('is replaced after about an hour', async () => {
    const { cluster, client } = await start();
    await probe(client);
    advanceClock(76 * 60_000);
    expect(client.warm).toBe(false);
    expect(await reasonOf(client)).toBe('Healthy');
    expect(cluster.connections).toBe(2);
    await expect.poll(() => cluster.openConnections).toBe(1);
  });

  test('is tried once more after a reset, and only once', async () => {
    const { cluster, client } = await start();
    await probe(client);
    cluster.setFault((request) => {
      cluster.setFault(undefined);
      request.socket.destroy();
    });
    expect(await reasonOf(client)).toBe('Healthy');
    cluster.setFault('reset');
    expect(await reasonOf(client)).toBe('ConnectionReset');
    expect(cluster.connections).toBe(3);
  });

  test('is not needed: a server may close after each answer', async () => {
    const { cluster, client } = await start();
    cluster.setFault((_, response) => response.setHeader('connection', 'close') && false);
    expect([await reasonOf(client), await reasonOf(client)]).toEqual(['Healthy', 'Healthy']);
  });

  test('follows a cluster that stops and comes back', async () => {
    const { cluster, client } = await start();
    await probe(client);
    await cluster.stop();
    expect(await reasonOf(client)).toBe('ConnectionRefused');
    await cluster.start();
    expect(await reasonOf(client)).toBe('Healthy');
  });

  test.each([403, 404])(
    'lets /version decide while /readyz is %i, then asks again',
    async (code) => {
      const { cluster, client } = await start();
      answerOn(cluster, '/readyz', (response) => response.writeHead(code).end());
      for (let round = 0; round < 3; round++) expect(await reasonOf(client)).toBe('Healthy');
      expect(takePaths(cluster)).toEqual(['/readyz', '/version', '/version', '/version']);
      cluster.setFault('readyz-failing');
      advanceClock(6 * 60_000);
      expect(await reasonOf(client)).toBe('ControlPlaneUnhealthy');
    },
  );

  test('asks a hidden /readyz again on a new connection', async () => {
    const { cluster, client } = await start();
    answerOn(cluster, '/readyz', (response) => response.writeHead(404).end());
    expect(await reasonOf(client)).toBe('Healthy');
    cluster.setFault('readyz-failing');
    await cluster.stop().then(cluster.start);
    await expect.poll(() => client.warm).toBe(false);
    expect(await reasonOf(client)).toBe('ControlPlaneUnhealthy');
  });

  test('gets a new token if its own expires while the dial waits', async () => {
    const { cluster } = await start();
    const folder = await temporaryFolder();
    const credentialResolver = new CredentialResolver([], folder);
    const stored = { server: cluster.server, caData: cluster.caData, inCluster: true };
    await writeFile(join(folder, 'token'), 'expired');
    async function admitDial() {
      await writeFile(join(folder, 'token'), cluster.token);
      if (cluster.connections === 0) credentialResolver.forget(stored);
      return { extraTimeMs: () => 0, release() {} };
    }
    const client = new ClusterClient(stored, loopback, { credentialResolver, admitDial });
    onTestFinished(() => client.close());
    expect(await reasonOf(client)).toBe('Healthy');
  });

  test('ends for good on close, without blaming the cluster', async () => {
    const { cluster, client } = await start();
    cluster.setFault('hang');
    const inFlight = reasonOf(client);
    await expect.poll(() => cluster.requests.length).toBe(1);
    client.close();
    expect([await inFlight, await reasonOf(client)]).toEqual(['LocalFault', 'LocalFault']);
    await expect.poll(() => cluster.openConnections).toBe(0);
  });
});

describe('failures', () => {
  test.each([
    ['hang', 'Timeout'],
    ['drip', 'Timeout'],
    ['redirect', 'UnexpectedResponse'],
    ['html', 'UnexpectedResponse'],
    ['oversize', 'UnexpectedResponse'],
    ['echo', 'UnexpectedResponse'],
    ['reset', 'ConnectionReset'],
    ['forbidden', 'Forbidden'],
    ['readyz-failing', 'ControlPlaneUnhealthy'],
  ])('%s is %s on a kept connection and after it, and leaves none open', async (fault, reason) => {
    const { cluster, client } = await start();
    await probe(client);
    cluster.setFault(fault);
    for (let round = 0; round < 2; round++) {
      const outcome = await probe(client, reason === 'Timeout' ? 200 : AMPLE);
      expect(outcome).toEqual({ reason, message: expect.stringMatching(/^[ -~]{10,500}$/) });
      expect(outcome.message).not.toContain(cluster.token.slice(-12));
    }
    expect(takePaths(cluster)).not.toContain('/redirected');
    cluster.setFault(undefined);
    expect(await reasonOf(client)).toBe('Healthy');
    await expect.poll(() => cluster.openConnections).toBe(1);
  });

  test.each([
    ['is throttled', (response) => response.writeHead(429).end()],
    ['fails', (response) => response.writeHead(500).end()],
    ['hangs', () => {}],
  ])('a /version that %s beside a good /readyz is none, and is left alone', async (_, answer) => {
    const { cluster, client } = await start();
    answerOn(cluster, '/version', answer);
    expect([await probe(client, 1000), await probe(client, 1000)]).toEqual([HEALTHY, HEALTHY]);
    expect(takePaths(cluster)).toEqual(['/readyz', '/version', '/readyz']);
  });

  test.each([
    ['30', 30_000],
    ['soon', undefined],
  ])('429 from /readyz is Throttled, and Retry-After: %s is passed on', async (header, wait) => {
    const { cluster, client } = await start();
    answerOn(cluster, '/', (response) => response.writeHead(429, { 'retry-after': header }).end());
    expect(await probe(client)).toEqual({
      reason: 'Throttled',
      message: '/readyz answered 429 Too Many Requests',
      retryAfterMs: wait,
    });
  });

  test('a draining replica is left for a new connection, which decides', async () => {
    const { cluster, client } = await start();
    const drain = (response) => response.writeHead(500).end('[-]shutdown failed: reason withheld');
    await probe(client);
    answerOn(cluster, '/readyz', (response) => cluster.connections === 1 && drain(response));
    expect(await reasonOf(client)).toBe('Healthy');
    answerOn(cluster, '/readyz', drain);
    expect(await reasonOf(client)).toBe('ControlPlaneUnhealthy');
    expect(cluster.connections).toBe(3);
  });

  test('the timeout bounds DNS, the dial and each request, and not their sum', async () => {
    const { cluster } = await start();
    const hop = await startHop({ roundTripMs: 1100 });
    const client = clientFor(cluster, {
      server: `https://localhost:${await hop.route(cluster.port)}`,
    });
    const found = [{ address: '127.0.0.1' }];
    vi.spyOn(dns.promises, 'lookup').mockImplementation(() => sleep(1100, found));
    expect(await probe(client, 2000)).toEqual({ ...HEALTHY, version: SIMULATED_VERSION });
  });

  test('an answer that is not HTTP is unexpected', async () => {
    const { cluster, client } = await start();
    cluster.setFault((request) => request.socket.write('SSH-2.0\r\n'));
    expect(await reasonOf(client)).toBe('UnexpectedResponse');
  });

  test('a revoked token is Unauthorized on a kept connection', async () => {
    const { cluster, client } = await start();
    await probe(client);
    cluster.setToken('another');
    expect(await reasonOf(client)).toBe('Unauthorized');
    expect((await client.authenticate(AMPLE)).reason).toBe('Unauthorized');
  });

  test('an address outside the policy is not dialled', async () => {
    const { cluster } = await start();
    const client = clientFor(cluster, {}, { allowedCidrs: [], ownServices: [] });
    expect(await reasonOf(client)).toBe('AddressNotAllowed');
    expect(cluster.connections).toBe(0);
  });

  test.each([
    ['ENOTFOUND', 'NameNotResolved'],
    ['EAI_AGAIN', 'LocalFault'],
  ])('%s from DNS is %s', async (code, reason) => {
    vi.spyOn(dns.promises, 'lookup').mockRejectedValue(Object.assign(new Error(code), { code }));
    expect(await reasonOf(clientFor({ server: 'https://api.test', token: 'token' }))).toBe(reason);
  });

  test('DNS that outlasts the deadline is a local fault', async () => {
    vi.spyOn(dns.promises, 'lookup').mockReturnValue(new Promise(() => {}));
    const client = clientFor({ server: 'https://slow.test', token: 'token' });
    expect(await reasonOf(client, 20)).toBe('LocalFault');
  });

  test('running out of file descriptors is a local fault', async () => {
    const { client } = await start();
    const error = Object.assign(new Error('connect EMFILE'), { code: 'EMFILE' });
    vi.spyOn(net, 'connect').mockImplementation(() => new net.Socket().destroy(error));
    expect(await reasonOf(client)).toBe('LocalFault');
  });

  test('a deadline that passes while the process stands still is a local fault', async () => {
    const { cluster, client } = await start();
    await probe(client);
    cluster.setFault(() => advanceClock(10_000));
    expect(await reasonOf(client, 1000)).toBe('LocalFault');
  });
});

describe('reaches a cluster', () => {
  test('under a path', async () => {
    const { cluster } = await start();
    cluster.setFault((_, response) => response.writeHead(404).end());
    const client = clientFor(cluster, { server: `${cluster.server}/k8s/clusters/c-1/` });
    await client.version(AMPLE);
    await takeInventory(client, AMPLE);
    expect(takePaths(cluster).slice(0, 2)).toEqual([
      '/k8s/clusters/c-1/version',
      '/k8s/clusters/c-1/api/v1/namespaces/kube-system',
    ]);
  });

  test('at an IPv6 address', async () => {
    expect(await reasonOf((await start({ host: '::1' })).client)).toBe('Healthy');
  });

  test('through a proxy and under another name', async () => {
    const ca = await createCa();
    const serverCertificate = await ca.issue({ commonName: 'a', hosts: ['kube.test'] });
    const { cluster, client: direct } = await start({ ca, serverCertificate });
    const proxy = await startProxy();
    onTestFinished(proxy.stop);
    const client = clientFor(cluster, { proxyUrl: proxy.url, tlsServerName: 'kube.test' });
    expect([await reasonOf(direct), await reasonOf(client)]).toEqual(['TLSError', 'Healthy']);
    expect(proxy.targets).toHaveLength(1);
  });

  test('with only an intermediate as CA, alone or among others', async () => {
    const { cluster, client } = await start({ ca: await (await createCa()).intermediate() });
    const other = (await createCa()).cert;
    expect(await reasonOf(client)).toBe('Healthy');
    const bundle = base64(other + cluster.ca.cert);
    expect(await reasonOf(clientFor(cluster, { caData: bundle }))).toBe('Healthy');
    expect(await reasonOf(clientFor(cluster, { caData: base64(other) }))).toBe('TLSError');
  });

  test('with a certificate chain, and a token beside it', async () => {
    const { cluster } = await start();
    const issuer = await cluster.ca.intermediate();
    const { cert, key } = await issuer.issue({ commonName: 'admin' });
    const client = clientFor(cluster, {
      ...certificateOf({ cert: cert + issuer.cert, key }),
      token: 'aks',
    });
    expect(await client.authenticate(AMPLE)).toEqual(HEALTHY);
    expect(cluster.requests[0].authorization).toBe('Bearer aks');
    const lone = clientFor(cluster, { ...certificateOf({ cert, key }), token: undefined });
    expect((await lone.authenticate(AMPLE)).reason).toBe('Unauthorized');
  });
});

describe('inventory', () => {
  test('counts nodes and GPUs across pages', async () => {
    const nodes = [...Array(600).fill({ nvidiaGpu: 2 }), { ready: false, amdGpu: '1k' }];
    const { cluster, client } = await start({ nodes, ingressClasses: ['traefik', 'alb'] });
    expect((await takeInventory(client, AMPLE)).inventory).toEqual({
      identity: cluster.identity,
      nodes: 601,
      nvidiaGpu: 1200,
      amdGpu: 1000,
      ingressClasses: ['alb', 'traefik'],
    });
    expect(takePaths(cluster).filter((path) => path === '/api/v1/nodes')).toHaveLength(3);
  });

  test('is all null for a credential with no RBAC, which still authenticates', async () => {
    const { cluster, client } = await start();
    cluster.setFault('no-rbac');
    expect(await client.authenticate(AMPLE)).toEqual(HEALTHY);
    expect(Object.values((await takeInventory(client, AMPLE)).inventory)).toEqual(
      Array(5).fill(null),
    );
  });

  test.each([
    '<html>',
    '{}',
    '{"items":[null]}',
    '{"items":[{"status":{"allocatable":7}}]}',
    '{"items":[],"metadata":{"continue":"again"}}',
  ])('fails on the node list %s', async (body) => {
    const { cluster, client } = await start();
    answerOn(cluster, '/api/v1/nodes', (response) => response.end(body));
    expect((await takeInventory(client, AMPLE)).reason).toBe('UnexpectedResponse');
  });
});

test('no field that the cluster fills can carry the token back', async () => {
  const token = 'plantedsecret0123456789';
  const echo = `a\0${token}\ud800`;
  const { cluster, client } = await start({
    token,
    version: echo,
    identity: echo,
    ingressClasses: [echo],
  });
  expect((await client.version(AMPLE)).version).toBe('a[redacted]');
  expect((await takeInventory(client, AMPLE)).inventory).toMatchObject({
    identity: 'a[redacted]',
    ingressClasses: ['a[redacted]'],
  });
  answerOn(cluster, '/readyz', (response) => response.writeHead(500).end(`[-]${token} failed`));
  expect((await probe(client)).message).toBe('/readyz answered 500; failing: [redacted]');
});

describe('a token request', () => {
  const secret = { name: 'anchor', uid: 'u-1' };
  const claims = {
    sub: 'system:serviceaccount:ops:rollcall',
    aud: ['api'],
    iat: 100,
    exp: 7300,
    'kubernetes.io': { secret },
  };
  const token = `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.c2ln`;

  test.each([
    [undefined, 7200],
    [900, 900],
  ])(
    'for %s seconds keeps audiences and binding, and asks for %i',
    async (seconds, expirationSeconds) => {
      const { cluster, client } = await start({ token });
      let asked;
      const path = '/api/v1/namespaces/ops/serviceaccounts/rollcall/token';
      answerOn(cluster, path, async (response, request) => {
        asked = JSON.parse(Buffer.concat(await request.toArray()).toString());
        response.writeHead(201).end('{"status":{"token":"fresh"}}');
      });
      expect(await requestToken(client, { seconds }, AMPLE)).toEqual({
        ...HEALTHY,
        token: 'fresh',
      });
      expect(asked.spec).toEqual({
        audiences: ['api'],
        boundObjectRef: { apiVersion: 'v1', kind: 'Secret', ...secret },
        expirationSeconds,
      });
    },
  );

  test('fails without the right, or without a service account', async () => {
    const { cluster, client } = await start({ token });
    cluster.setFault('no-rbac');
    expect((await requestToken(client, {}, AMPLE)).reason).toBe('Forbidden');
    const opaque = await requestToken(clientFor(cluster, { token: 'opaque' }), {}, AMPLE);
    expect(opaque.message).toMatch(/service account/);
  });
});

test('a link counts the connections that the path cuts, and not those that it replaces itself', async () => {
  const { cluster } = await start();
  const hop = await startHop();
  const client = clientFor(cluster, {
    server: `https://127.0.0.1:${await hop.route(cluster.port)}`,
  });
  const cutsAfter = async (step) => {
    await step();
    expect((await client.version(AMPLE)).reason).toBe('Healthy');
    return client.cuts;
  };
  const closeAndWait = () => {
    hop.dropConnections();
    return expect.poll(() => client.warm).toBe(false);
  };
  expect(await cutsAfter(() => {})).toBe(0);
  expect(await cutsAfter(() => client.reconnect())).toBe(0);
  expect(await cutsAfter(closeAndWait)).toBe(1);
  expect(await cutsAfter(hop.forgetConnections)).toBe(2);
});
