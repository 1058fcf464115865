import { beforeAll, expect, test } from 'vitest';
import { routes, splitRoute } from '#contract';
import { enrol, eventsOf, problem, register, simulate } from '../support/fleet.ts';
import { startRollcall } from '../support/rollcall.ts';

const SECRET = 'a-secret-that-must-not-come-back';

let rollcall;
beforeAll(async () => {
  rollcall = await startRollcall({ roles: 'api' });
  await enrol(rollcall, 'prod');
});

const valid = { name: 'a', kubeconfig: SECRET };
const json = (fields) => JSON.stringify({ ...valid, ...fields });

test.each([
  ['malformed JSON', `{"name":"a","kubeconfig":${SECRET}}`, 'not valid JSON'],
  ['no body', '', 'object'],
  ['an array', '[]', 'object'],
  ['a wrong type', json({ labels: ['a'] }), 'labels'],
  ['an unknown field', json({ lables: {} }), 'lables'],
  ['a bad name', json({ name: 'Prod_1' }), 'DNS label'],
  ['a bad label key', json({ labels: { 'a b': 'c' } }), 'a key must be'],
  ['a NUL byte', json({ provider: 'a\0b' }), 'provider.*NUL'],
  ['half a character', json({ annotations: { a: '\ud800' } }), 'annotations.a'],
  ['a key named __proto__', json({ labels: 0 }).replace('0}', '{"__proto__":"x"}}'), '__proto__'],
  ['no credential', '{"name":"a"}', 'exactly one'],
  ['two credentials', json({ static: { server: 'https://a' } }), 'exactly one'],
  ['an override beside static', '{"name":"a","static":{"server":"s"},"context":"c"}', 'context'],
  ['a bad duration', json({ probe: { interval: '5' } }), 'probe.interval'],
  ['a bad range', json({ serverEndpoints: [{ clientCIDR: '10/99', serverAddress: 'a' }] }), 'CIDR'],
  ['too many namespaces', json({ namespaces: Array(257).fill('a') }), '256'],
  ['large annotations', json({ annotations: { a: 'é'.repeat(9000) } }), '16 KiB'],
  ['very many values', json({ namespaces: Array(200_000).fill(1) }), 'values'],
  ['deep nesting', '['.repeat(200_000) + ']'.repeat(200_000), 'nested'],
])('a body with %s is a 400 that names the cause', async (_, body, cause) => {
  const before = await eventsOf(rollcall);
  const reply = await rollcall.api('POST', '/v1/clusters', body, { raw: true });
  expect(reply).toMatchObject(problem(400, 'invalid_request', cause));
  expect(reply.body.detail).not.toContain(SECRET.slice(0, 8));
  expect(await eventsOf(rollcall)).toEqual(before);
});

test('a body over 1 MiB is a 413', async () => {
  const reply = await rollcall.api('POST', '/v1/clusters', {
    ...valid,
    kubeconfig: 'x'.repeat(2 ** 20),
  });
  expect(reply).toMatchObject(problem(413, 'too_large', '1 MiB'));
});

test('a body with a BOM, or with the type that curl gives it, is read as JSON', async () => {
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const reply = await rollcall.api('PATCH', '/v1/clusters/prod', '\ufeff{"provider":"é"}', {
    raw: true,
    headers,
  });
  expect(reply.body.provider).toBe('é');
});

test('an exec kubeconfig is refused before any connection', async () => {
  const cluster = await simulate();
  const kubeconfig = cluster.kubeconfig().replace(/token: .*/, 'exec: { command: aws }');
  expect(await register(rollcall, 'eks', cluster, { kubeconfig })).toMatchObject(
    problem(422, 'kubeconfig_refused', 'aws.*--service-account'),
  );
  expect(cluster.connections).toBe(0);
});

test.each([
  ['/v1/clusters?selecter=a', 'selecter'],
  ['/v1/clusters?selector=a%20b', 'label selector'],
  ['/v1/clusters?limit=0', 'limit'],
  ['/v1/clusters?limit=1&limit=2', 'limit'],
  ['/v1/clusters?provider=%00', 'provider'],
  ['/v1/clusters?asOf=yesterday', 'asOf'],
  ['/v1/clusters/%00', 'name'],
  ['/v1/clusters/%ff', 'decoded'],
  ['/v1/clusters/prod/endpoint?clientIp=me', 'clientIp'],
  ['/v1/events?after=1e99', 'after'],
  ['/v1/events?limit=1001', 'limit'],
  ['/v1/events?type=Nope', 'type'],
  ['/v1/events?actor=%00', 'actor'],
  ['/v1/events?since=0000-01-01T00:00:00Z', 'since'],
])('GET %s is a 400 that names the cause', async (path, cause) => {
  expect(await rollcall.api('GET', path)).toMatchObject(problem(400, 'invalid_request', cause));
});

test.each(['0001-01-01T00:00:00Z', '9999-12-31T23:59:59Z'])(
  'the time %s is no fault',
  async (time) => {
    for (const path of [
      'events?since',
      'events?until',
      'clusters?asOf',
      'clusters/prod/heartbeats?since',
    ]) {
      expect((await rollcall.api('GET', `/v1/${path}=${time}`)).status, path).toBe(200);
    }
  },
);

test('every route refuses a missing token and an unknown query parameter', async () => {
  for (const route of Object.values(routes)) {
    const { method, path } = splitRoute(route);
    const url = `${path.replace('{name}', 'prod')}?bogus=1`;
    expect(await rollcall.api(method, url, undefined, { token: null })).toMatchObject(
      problem(401, 'unauthenticated'),
    );
    expect(await rollcall.api(method, url)).toMatchObject(problem(400, 'invalid_request', 'bogus'));
  }
  expect(await rollcall.api('PUT', '/v1/clusters')).toMatchObject(
    problem(404, 'not_found', 'openapi'),
  );
});
