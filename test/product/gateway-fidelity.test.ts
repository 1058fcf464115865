import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { beforeAll, expect, test } from 'vitest';
import { defer } from '../support/cleanup.ts';
import { eventsOf, holding, newToken, register, simulate } from '../support/fleet.ts';
import { callRaw, openRaw, relaying } from '../support/gateway.ts';
import { startHop } from '../support/hop.ts';
import { startRollcall } from '../support/rollcall.ts';

const PODS = '/api/v1/namespaces/shop/pods';
const REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';

let rollcall, reader, signIn;

beforeAll(async () => {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = [await exportJWK(publicKey)];
  const server = createServer((_, response) =>
    response.end(JSON.stringify({ issuer, jwks_uri: issuer, keys })),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  signIn = (groups) =>
    new SignJWT({ iss: issuer, aud: 'rollcall', sub: 'alice', groups })
      .setProtectedHeader({ alg: 'ES256' })
      .setExpirationTime('10m')
      .sign(privateKey);
  rollcall = await startRollcall({
    roles: 'api',
    env: {
      ROLLCALL_OIDC_ISSUER: issuer,
      ROLLCALL_OIDC_AUDIENCE: 'rollcall',
      ROLLCALL_OIDC_MAPPING: 'platform=default:viewer:read',
    },
  });
  reader = await newToken(rollcall, 'reader', 'viewer', { gateway: 'read' });
});

test('a header that narrows a request is refused or passed on, and never dropped', async () => {
  const cluster = await relaying(rollcall, 'narrowed');
  for (const name of [
    ...['User', 'Group', 'Uid', 'Extra-Scopes'].map((rest) => `Impersonate-${rest}`),
    'X-HTTP-Method-Override',
  ]) {
    const headers = { [name]: 'joe' };
    const removal = await callRaw(rollcall, cluster.at(PODS), { method: 'DELETE', headers });
    expect(JSON.parse(removal.body), name).toMatchObject({ kind: 'Status', code: 403 });
    const upgrade = { ...headers, connection: 'Upgrade', upgrade: 'websocket' };
    const exec = await callRaw(rollcall, cluster.at(`${PODS}/p/exec`), { headers: upgrade });
    expect(exec.status, name).toBe(403);
    expect((await callRaw(rollcall, '/apis', { headers })).status, name).toBe(403);
  }
  expect(cluster.relayed).toEqual([]);

  const date = new Date().toUTCString();
  const headers = {
    'if-match': '"1"',
    'if-none-match': '*',
    'if-unmodified-since': date,
    'if-range': date,
    'idempotency-key': 'once',
  };
  await callRaw(rollcall, cluster.at(`${PODS}/p/proxy/file`), { method: 'PUT', headers });
  expect(cluster.relayed[0].headers).toMatchObject(headers);
});

test('when a balancer has forgotten its connections, a read is sent again and a write never is', async () => {
  const [cluster, hop] = [await simulate(), await startHop()];
  const port = await hop.route(cluster.port);
  const kubeconfig = () => cluster.kubeconfig().replace(`:${cluster.port}`, `:${port}`);
  await register(rollcall, 'balanced', { kubeconfig });
  const call = async (method, path = '/version') =>
    (await callRaw(rollcall, `/k8s/default/balanced${path}`, { method })).status;

  const waiting = [];
  cluster.setFault((_, response) => {
    if (waiting.push(response) === 8) for (const one of waiting) one.end('{}');
  });
  await Promise.all(Array.from({ length: 8 }, () => call('GET')));
  cluster.setFault(undefined);
  hop.forgetConnections();
  expect(await Promise.all([call('GET'), call('GET'), call('HEAD')])).toEqual([200, 200, 200]);
  hop.forgetConnections();
  expect(await call('DELETE')).toBe(200);

  cluster.setFault('reset');
  const tries = async (method, path) => {
    const before = cluster.requests.length;
    return [await call(method, path), cluster.requests.length - before];
  };
  expect(await tries('DELETE')).toEqual([502, 1]);
  expect(await tries('POST')).toEqual([502, 1]);
  expect(await tries('GET')).toEqual([502, 2]);
  expect(await tries('POST', REVIEWS)).toEqual([502, 2]);
});

test.each(['', '/k8s/clusters/c-1'])(
  'a redirect leads under the gateway, and never to another host (base path "%s")',
  async (base) => {
    const cluster = await simulate();
    let location;
    const answers = { '/api': { versions: ['v1'] }, '/version': { gitVersion: 'v1.34.3' } };
    cluster.setFault(({ url }, response) => {
      const path = url.slice(base.length);
      if (path.includes('proxy')) return response.writeHead(301, { location }).end();
      if (path.startsWith('/readyz')) return response.end('ok');
      if (!answers[path]) return response.writeHead(403).end();
      response.end(JSON.stringify(answers[path]));
    });
    const name = base ? 'rancher' : 'direct';
    const kubeconfig = () => cluster.kubeconfig().replace(cluster.server, cluster.server + base);
    expect((await register(rollcall, name, { kubeconfig })).status).toBe(201);

    const prefix = `/k8s/default/${name}`;
    const proxy = '/api/v1/namespaces/shop/services/web/proxy';
    for (const [given, expected] of [
      [`${base}${proxy}/?a=b`, `${prefix}${proxy}/?a=b`],
      [`${proxy}/`, `${prefix}${proxy}/`],
      ['proxy/', `${prefix}${proxy}/`],
      [`${cluster.server}${base}/version`, `${prefix}/version`],
      ['/../../../v1/tokens', `${prefix}/v1/tokens`],
      ['https://elsewhere.invalid/', undefined],
      ['//elsewhere.invalid/', undefined],
      ['https://[', undefined],
      [`/login?token=${cluster.token}`, undefined],
    ]) {
      location = given;
      const { status, headers } = await callRaw(rollcall, prefix + proxy);
      expect([status, headers.location], given).toEqual([301, expected]);
    }
  },
);

test('any name passes as it is, unless a proxy could take it for something that is refused', async () => {
  const cluster = await relaying(rollcall, 'names', { fields: { namespaces: ['shop'] } });
  const role = (name) =>
    `/apis/rbac.authorization.k8s.io/v1/namespaces/shop/roles/${encodeURIComponent(name)}`;
  const passed = ['CORP\\admins', 'a#b', 'a?b', '.;', 'two words', 'a\x1b[31m'].map(role);
  for (const path of passed) await callRaw(reader, cluster.at(path));
  for (const [caller, path] of [
    [rollcall, role('..\\..\\bank\\roles')],
    [reader, '/api/v1/namespaces/shop/configmaps/..%5Csecrets'],
    [reader, '/api/v1/namespaces/shop/services/web%5Cproxy'],
    [reader, '/api/v1/namespaces/shop/secrets;x'],
    [reader, '/api/v1/namespaces/shop/secrets%3F'],
    [reader, '/api/v1/namespaces/shop/%2573ecrets'],
  ]) {
    expect((await callRaw(caller, cluster.at(path))).status, path).toBe(403);
  }
  expect((await callRaw(reader, cluster.at(role('x'.repeat(20_000))))).status).toBe(400);
  expect(cluster.relayed.map(({ url }) => url)).toEqual(passed);

  await callRaw(rollcall, cluster.at(role('a\0\x1b')), { method: 'DELETE' });
  const events = await eventsOf(rollcall, 'cluster=names&type=ClusterAccessed');
  expect(events.at(-1).data.name).toBe('a%00%1B');
});

test.each([400, 10_000])('an OIDC token with %i groups is accepted', async (count) => {
  const cluster = await relaying(rollcall, `groups-${count}`);
  const groups = Array.from({ length: count }, () => crypto.randomUUID());
  const caller = holding(rollcall, await signIn([...groups, 'platform']));
  expect(caller.token.length).toBeGreaterThan(20_000);
  expect((await callRaw(caller, cluster.at(PODS))).status).toBe(200);
  expect((await caller.api('GET', '/v1/whoami')).status).toBe(200);
});

test('outside the gateway, only a header that may hold a token can be that long', async () => {
  const long = 'a,'.repeat(10_000);
  const status = async (path, headers) => (await callRaw(rollcall, path, { headers })).status;
  expect(await status('/livez', { cookie: long, 'x-forwarded-access-token': long })).toBe(200);
  expect(await status('/livez', { 'accept-encoding': long })).toBe(413);
  expect(await status(`/livez?${long}`, {})).toBe(413);
});

test('an answer to can-i that cannot be checked is an error, and one that can is masked', async () => {
  let answer;
  const cluster = await relaying(rollcall, 'reviews', {
    answer: (_, response) => response.writeHead(201).end(answer),
  });
  const ask = (body = '{}') => callRaw(reader, cluster.at(REVIEWS), { method: 'POST', body });
  for (answer of ['yes', '{"status":{"allowed":true}}', ' '.repeat(5 * 2 ** 20)]) {
    expect((await ask()).status).toBe(502);
  }
  answer = JSON.stringify({ spec: {}, status: { allowed: false, reason: cluster.token } });
  expect(JSON.parse((await ask()).body).status.reason).toMatch(/^x+$/);
  expect((await ask(' '.repeat(70_000))).status).toBe(400);
});

test('a list is compressed for a client that asks, with the credential masked, and a stream is not', async () => {
  const cluster = await relaying(rollcall, 'compressed', {
    answer: (_, response) =>
      response
        .setHeader('content-type', 'application/json')
        .end(`${'pod '.repeat(100_000)}${cluster.token}`),
  });
  const headers = { 'accept-encoding': 'gzip' };
  const list = await openRaw(reader, cluster.at(PODS), { headers });
  const bytes = await buffer(list.response);
  expect(list.headers['content-encoding']).toBe('gzip');
  expect(bytes.length).toBeLessThan(10_000);
  expect(String(gunzipSync(bytes))).toBe('pod '.repeat(100_000) + 'x'.repeat(cluster.token.length));

  for (const [path, sent] of [
    [PODS, {}],
    [`${PODS}?watch=1`, headers],
    [`${PODS}?labelSelector=a?b&%77atch=true`, headers],
    ['/api/v1/watch/namespaces/shop/pods', headers],
    [`${PODS}/web/log?follow=true`, headers],
  ]) {
    const reply = await callRaw(rollcall, cluster.at(path), { headers: sent });
    expect([reply.status, reply.headers['content-encoding']], path).toEqual([200, undefined]);
  }
});
