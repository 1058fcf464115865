import { once } from 'node:events';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { base64, createCa } from '../support/certificates.ts';
import { defer } from '../support/cleanup.ts';
import {
  enrol,
  eventsOf,
  newOrg,
  newToken,
  problem,
  register,
  simulate,
  untilReason,
} from '../support/fleet.ts';
import { callRaw, holdOpen, openRaw, relaying } from '../support/gateway.ts';
import { subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';
import { testDialled } from '../support/ways.ts';

let rollcall, reader;

beforeAll(async () => {
  rollcall = await startRollcall({ env: { ROLLCALL_PROBE_INTERVAL: '1h' } });
  reader = await newToken(rollcall, 'reader', 'viewer', { gateway: 'read' });
});

const PODS = '/api/v1/namespaces/shop/pods';
const WEBSOCKET = { connection: 'Upgrade', upgrade: 'websocket' };

const reachable = (name, fields, answer) => relaying(rollcall, name, { fields, answer });

test("a cluster gets its own credential and the allowed headers, and never Rollcall's token", async () => {
  const cluster = await reachable('plain', {}, async (request, response) => {
    response
      .writeHead(201, { 'set-cookie': 'a=b', warning: '299 - "old"' })
      .end(await text(request));
  });
  const headers = {
    'x-remote-user': 'root',
    cookie: rollcall.token,
    'sec-websocket-protocol': `base64url.bearer.authorization.k8s.io.${rollcall.token}`,
    accept: 'application/yaml',
  };
  const reply = await callRaw(rollcall, cluster.at(`${PODS}?dryRun=All`), {
    method: 'POST',
    headers,
    body: 'sent',
  });

  expect(reply).toMatchObject({ status: 201, body: 'sent', headers: { warning: '299 - "old"' } });
  expect(reply.headers['set-cookie']).toBeUndefined();
  expect(reply.headers['content-security-policy']).toMatch(/^sandbox/);
  expect(cluster.relayed[0].url).toBe(`${PODS}?dryRun=All`);
  expect(cluster.relayed[0].headers).toEqual({
    host: expect.any(String),
    'audit-id': expect.any(String),
    connection: 'keep-alive',
    'content-length': '4',
    accept: 'application/yaml',
    authorization: `Bearer ${cluster.token}`,
  });
});

test.each([200, 401, 500])(
  'a credential that a cluster echoes in a %i reaches no caller',
  async (status) => {
    const cluster = await reachable(
      `echo-${status}`,
      {},
      ({ headers: { authorization } }, response) => {
        response.writeHead(status, { warning: authorization }).write(authorization.slice(0, 20));
        setImmediate(() =>
          response.end(`${authorization.slice(20)} ${base64(authorization.slice(7))}`),
        );
      },
    );
    const reply = await callRaw(rollcall, cluster.at(PODS));
    expect(reply.status).toBe(status === 401 ? 502 : status);
    expect(JSON.stringify(reply)).not.toContain(cluster.token);
    expect(reply.body).not.toContain(base64(cluster.token).slice(0, 40));
  },
);

test('outside a namespace bound the cluster receives nothing, however the path is spelled', async () => {
  const cluster = await reachable('bounded', { namespaces: ['shop'] });
  const refused = {
    '/api/v1/namespaces/bank/pods': 403,
    '/api/v1/pods?fieldSelector=metadata.namespace=shop': 403,
    '/api/v1/namespaces/%62ank/pods': 403,
    '/api/v1/namespaces/shop/../bank/pods': 400,
    '/api/v1/namespaces/shop/%2e%2e/bank/pods': 400,
    '/api/v1/namespaces/shop%2F..%2Fbank/pods': 400,
    '/api/v1//namespaces/bank/pods': 400,
    '/openapi/v3/../../api/v1/pods': 400,
  };
  for (const [path, code] of Object.entries(refused)) {
    expect(JSON.parse((await callRaw(rollcall, cluster.at(path))).body), path).toMatchObject({
      kind: 'Status',
      code,
    });
  }
  const removal = await callRaw(rollcall, cluster.at('/api/v1/namespaces/shop'), {
    method: 'DELETE',
  });
  expect(removal.status).toBe(403);
  expect(cluster.relayed).toEqual([]);

  const passed = [
    PODS,
    '/api/v1/watch/namespaces/shop/pods',
    '/version',
    '/apis/apps/v1',
    '/openapi/v3/api/v1',
  ];
  for (const path of passed) await callRaw(rollcall, cluster.at(path));
  expect(cluster.relayed.map(({ url }) => url)).toEqual(passed);
});

test('a read token cannot write, read a Secret or open an upgrade', async () => {
  const cluster = await reachable('guarded');
  for (const [path, options] of [
    [PODS, { method: 'POST' }],
    ['/api/v1/secrets'],
    [PODS, { headers: WEBSOCKET }],
  ]) {
    expect((await callRaw(reader, cluster.at(path), options)).status, path).toBe(403);
  }
  expect(cluster.relayed).toEqual([]);
  expect((await callRaw(reader, cluster.at(`${PODS}/p/log`))).status).toBe(200);
});

test('a token reaches only what its level, its selector and its org allow, and makes none stronger', async () => {
  const dev = await reachable('dev', { labels: { env: 'dev' } });
  const prod = await reachable('prod', { labels: { env: 'prod' } });
  const narrow = await newToken(rollcall, 'narrow', 'admin', {
    gateway: 'read',
    selector: 'env=dev',
  });
  const child = await newToken(narrow, 'child', 'viewer', { gateway: 'read' });
  const statuses = (caller) =>
    Promise.all([dev, prod].map(async ({ at }) => (await callRaw(caller, at(PODS))).status));

  expect(await statuses(narrow)).toEqual([200, 403]);
  expect(await statuses(child)).toEqual([200, 403]);
  expect(await statuses(await newToken(rollcall, 'no-gateway', 'admin'))).toEqual([403, 403]);
  expect(await statuses(await newOrg(rollcall, 'other'))).toEqual([404, 404]);
  expect(await statuses({ ...rollcall, token: 'wrong' })).toEqual([401, 401]);
  const stronger = { name: 'stronger', role: 'viewer', gateway: 'write' };
  expect(await narrow.api('POST', '/v1/tokens', stronger)).toMatchObject(problem(403, 'forbidden'));
  const relabel = await narrow.api('PATCH', '/v1/clusters/prod', { labels: { env: 'dev' } });
  expect(relabel).toMatchObject(problem(403, 'forbidden'));
});

test('each write is recorded, and reads once, without the query', async () => {
  const cluster = await reachable('recorded');
  for (const method of ['GET', 'DELETE', 'GET', 'DELETE']) {
    await callRaw(rollcall, cluster.at(`${PODS}/p?secret=1`), { method });
  }
  const events = await eventsOf(rollcall, 'cluster=recorded&type=ClusterAccessed');
  const where = { path: `${PODS}/p`, namespace: 'shop', resource: 'pods', name: 'p' };
  const deletion = { access: 'write', method: 'DELETE', ...where };
  const sent = cluster.relayed.map(({ headers }) => headers['audit-id']);
  expect(new Set(events.map(({ data }) => sent.indexOf(data.auditId))).size).toBe(3);
  expect(sent).toEqual(expect.arrayContaining(events.map(({ data }) => data.auditId)));
  expect(events.map(({ data: { auditId, ...data } }) => data)).toEqual([
    { access: 'read', method: 'GET', ...where },
    deletion,
    deletion,
  ]);
});

test("one caller's read does not stand for another's", async () => {
  const cluster = await reachable('shared');
  for (const name of ['first-reader', 'second-reader'])
    await callRaw(await newToken(rollcall, name, 'viewer', { gateway: 'read' }), cluster.at(PODS));
  const events = await eventsOf(rollcall, 'cluster=shared&type=ClusterAccessed');
  expect(events.map(({ actor }) => actor)).toEqual(['token:first-reader', 'token:second-reader']);
});

testDialled('a rotation takes effect on the next request', async () => {
  const cluster = await reachable('rotated');
  await callRaw(rollcall, cluster.at(PODS));
  cluster.setToken('the-next-token');
  await register(rollcall, 'rotated', cluster);
  await callRaw(rollcall, cluster.at(PODS));
  expect(cluster.relayed[1].headers.authorization).toBe('Bearer the-next-token');
});

test.each([
  ['token', '/v1/tokens/gone-token'],
  ['cluster', '/v1/clusters/gone-cluster'],
])('removing the %s ends an open watch at both ends', async (what, path) => {
  const cluster = await reachable(`gone-${what}`, {}, holdOpen);
  const caller = await newToken(rollcall, `gone-${what}`, 'viewer', { gateway: 'read' });
  const watch = await openRaw(caller, cluster.at(`${PODS}?watch=1`));
  await once(
    watch.response.on('error', () => {}),
    'data',
  );
  await rollcall.api('DELETE', path);
  await watch.ended;
  await expect.poll(() => cluster.relayed[0].socket.destroyed).toBe(true);
});

test.each(['websocket', 'SPDY/3.1'])(
  'an upgrade to %s carries bytes both ways',
  async (upgrade) => {
    const ca = await createCa();
    const { cert, key } = await ca.issue({ commonName: 'pods', hosts: ['127.0.0.1'] });
    const name = upgrade.slice(0, 4).toLowerCase();
    const cluster = await enrol(rollcall, name, {}, { ca, serverCertificate: { cert, key } });
    await cluster.stop();
    const server = https.createServer({ cert, key }).on('upgrade', ({ headers }, socket) => {
      defer(() => socket.destroy());
      const lines = [
        'HTTP/1.1 101 Switching Protocols',
        'Connection: Upgrade',
        `Upgrade: ${headers.upgrade}`,
      ];
      socket.write(
        [
          ...lines,
          `X-Stream-Protocol-Version: ${headers['x-stream-protocol-version']}`,
          '',
          '',
        ].join('\r\n'),
      );
      socket.on('data', (bytes) => socket.write(String(bytes).toUpperCase()));
    });
    defer(() => server.close());
    await once(server.listen(cluster.port, '127.0.0.1'), 'listening');

    const headers = {
      connection: 'Upgrade',
      upgrade,
      'x-stream-protocol-version': 'v4.channel.k8s.io',
    };
    const method = upgrade === 'websocket' ? 'GET' : 'POST';
    const reply = await openRaw(rollcall, `/k8s/default/${name}${PODS}/p/exec`, {
      method,
      headers,
    });
    expect(reply).toMatchObject({ status: 101, headers: { ...headers } });
    reply.socket.write('hello');
    expect(String(await once(reply.socket, 'data'))).toBe('HELLO');
    const accessed = await eventsOf(rollcall, `cluster=${name}&type=ClusterAccessed`);
    expect(accessed).toMatchObject([{ data: { access: 'write', subresource: 'exec' } }]);
    await rollcall.api('DELETE', `/v1/clusters/${name}`);
    await reply.ended;
  },
);

test('a cluster that is away is a 502 Status that says why, even for a request with a body', async () => {
  const cluster = await reachable('away');
  await cluster.stop();
  const { body } = await callRaw(rollcall, cluster.at(PODS), { method: 'POST', body: '{}' });
  expect(JSON.parse(body)).toMatchObject({
    code: 502,
    message: expect.stringMatching(/ConnectionRefused/),
  });
});

test("the fleet's kubeconfig and Argo CD's Secrets hold the caller's token and no cluster's", async () => {
  const cluster = await reachable('no', { labels: { team: 'shop' }, namespaces: ['shop'] });
  const server = `${rollcall.tlsUrl}/k8s/default/no`;
  const { stdout: kubeconfig } = await reader.cli(['kubeconfig', '-l', 'team=shop']);
  expect(parse(kubeconfig, { version: '1.1' })).toMatchObject({
    users: [{ user: { token: reader.token } }],
    contexts: [{ name: 'rollcall:hub' }, { name: 'no', context: { namespace: 'shop' } }],
    clusters: [{ cluster: { server: rollcall.tlsUrl } }, { cluster: { server } }],
  });
  const { stdout: secrets } = await reader.cli(['kubeconfig', '-l', 'team=shop', '-o', 'argocd']);
  const [secret, ...others] = parseAllDocuments(secrets, { version: '1.1' }).map((one) =>
    one.toJS(),
  );
  expect(others).toEqual([]);
  expect(secret).toMatchObject({
    metadata: { labels: { team: 'shop', 'argocd.argoproj.io/secret-type': 'cluster' } },
    stringData: { name: 'no', server, namespaces: 'shop' },
  });
  expect(JSON.parse(secret.stringData.config)).toEqual({
    bearerToken: reader.token,
    tlsClientConfig: { insecure: false, caData: await rollcall.caData() },
  });
  expect(kubeconfig + secrets).not.toContain(cluster.token);
});

test('a cluster is deregistered when its ttl passes, and an ephemeral one never alerts', async () => {
  const hook = await subscribe(rollcall, 'hook', { selector: 'trial' });
  const fields = { labels: { trial: '' }, probe: { interval: '100ms' } };
  await (await enrol(rollcall, 'preview', { ...fields, ephemeral: true })).stop();
  await untilReason(rollcall, 'preview', 'ConnectionRefused');
  await (await enrol(rollcall, 'lasting', fields)).stop();
  await expect.poll(hook.alerts).toEqual(['trigger lasting']);

  expect((await rollcall.cli(['cluster', 'update', 'preview', '--ttl', '1s'])).code).toBe(0);
  await expect
    .poll(() => eventsOf(rollcall, 'cluster=preview&type=ClusterDeregistered'))
    .toMatchObject([{ actor: 'system:ttl' }]);
  expect(hook.alerts()).toEqual(['trigger lasting']);
});

test("with the operator's certificate, the TLS port shows it and kubeconfigs trust its CA", async () => {
  const { ca } = await simulate();
  const { cert, key } = await ca.issue({ commonName: 'rollcall', hosts: ['127.0.0.1'] });
  const own = await startRollcall({
    env: { ROLLCALL_TLS_CERT: cert + ca.cert, ROLLCALL_TLS_KEY: key },
  });
  expect(await own.caData()).toBe(base64(ca.cert));
  const [response] = await once(
    https.get(`${own.tlsUrl}/livez`, { ca: ca.cert, agent: false }),
    'response',
  );
  expect(await text(response)).toBe('ok');
});
