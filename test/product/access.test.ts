import { beforeAll, expect, test } from 'vitest';
import {
  enrol,
  eventsOf,
  holding,
  newOrg,
  newToken,
  problem,
  register,
  simulate,
} from '../support/fleet.ts';
import { startRollcall } from '../support/rollcall.ts';

let rollcall;
beforeAll(async () => {
  rollcall = await startRollcall({ roles: 'api' });
});

const forbidden = (detail) => problem(403, 'forbidden', detail);
const whoami = (client) => client.api('GET', '/v1/whoami');
const inMs = (ms) => new Date(Date.now() + ms).toISOString();

test("another org's cluster answers exactly as an unknown name does", async () => {
  const stranger = await newOrg(rollcall, 'stranger');
  const look = () =>
    Promise.all(
      [
        ...['', '/status', '/heartbeats', '/endpoint', '?asOf=2'].map((part) => [
          'GET',
          `/v1/clusters/secret${part}`,
        ]),
        ['PATCH', '/v1/clusters/secret', {}],
        ['DELETE', '/v1/clusters/secret'],
        ['GET', '/v1/clusters'],
        ['GET', '/v1/events?cluster=secret'],
      ].map(async (call) => {
        const { status, body } = await stranger.api(...call);
        return { status, body };
      }),
    );
  const before = await look();
  await enrol(rollcall, 'secret');
  expect(await look()).toEqual(before);
  expect((await rollcall.api('GET', '/v1/clusters/secret')).status).toBe(200);
});

test('a viewer reads, an editor also changes clusters, and only an admin manages tokens', async () => {
  const admin = await newOrg(rollcall, 'roles');
  const [viewer, editor] = [
    await newToken(admin, 'v', 'viewer'),
    await newToken(admin, 'e', 'editor'),
  ];
  const cluster = await enrol(editor, 'prod');

  expect((await whoami(viewer)).body).toMatchObject({
    org: 'roles',
    actor: 'token:v',
    role: 'viewer',
  });
  expect((await viewer.api('GET', '/v1/clusters/prod')).status).toBe(200);
  expect(await register(viewer, 'prod', cluster)).toMatchObject(forbidden('editor'));
  expect(await viewer.api('DELETE', '/v1/clusters/prod')).toMatchObject(forbidden('editor'));
  expect(await editor.api('POST', '/v1/tokens', { name: 'x', role: 'viewer' })).toMatchObject(
    forbidden('admin'),
  );
  expect(await admin.api('GET', '/v1/orgs')).toMatchObject(forbidden('operator'));
  const defaultAdmin = await newToken(rollcall, 'deputy', 'admin');
  expect(await defaultAdmin.api('POST', '/v1/orgs', { name: 'x' })).toMatchObject(
    forbidden('operator'),
  );
});

test('an editor may rotate and narrow, but not move a cluster or widen its namespaces', async () => {
  const admin = await newOrg(rollcall, 'bounds');
  const editor = await newToken(admin, 'e', 'editor');
  const cluster = await enrol(admin, 'prod', { namespaces: ['a', 'b'] });
  const bound = (client, namespaces) => client.api('PATCH', '/v1/clusters/prod', { namespaces });

  cluster.setToken('rotated-by-an-editor');
  expect((await register(editor, 'prod', cluster)).status).toBe(201);
  expect((await bound(editor, ['a'])).status).toBe(200);
  for (const wider of [['a', 'b'], [], null])
    expect(await bound(editor, wider)).toMatchObject(forbidden('Widening'));
  expect(await register(editor, 'prod', cluster, { namespaces: [] })).toMatchObject(
    forbidden('Widening'),
  );

  const elsewhere = await simulate({ identity: cluster.identity });
  expect(await register(editor, 'prod', elsewhere)).toMatchObject(forbidden('server'));
  expect(await register(editor, 'prod', cluster, { proxyUrl: elsewhere.server })).toMatchObject(
    forbidden('server'),
  );
  expect(elsewhere.connections).toBe(0);
  expect((await register(admin, 'prod', elsewhere)).status).toBe(201);
});

test('an org dials only the ranges granted to it, and none that the operator lacks', async () => {
  const tenant = await newOrg(rollcall, 'ranges', []);
  const cluster = await simulate();
  expect(await register(tenant, 'a', cluster)).toMatchObject(
    problem(422, 'address_not_allowed', 'ROLLCALL_ALLOWED_CIDRS'),
  );
  expect(cluster.connections).toBe(0);

  const grant = (allowedCidrs) => rollcall.api('PATCH', '/v1/orgs/ranges', { allowedCidrs });
  expect(await grant(['0.0.0.0/0'])).toMatchObject(problem(400, 'invalid_request', 'outside'));
  await grant(['127.0.0.1/32']);
  expect((await register(tenant, 'a', cluster)).status).toBe(201);
  expect((await rollcall.api('GET', '/v1/orgs')).body.orgs).toContainEqual(
    expect.objectContaining({ name: 'ranges', allowedCidrs: ['127.0.0.1/32'] }),
  );
});

test('a token is shown once, and revoking it ends its watch before the next event', async () => {
  const admin = await newOrg(rollcall, 'revoking');
  const ci = await newToken(admin, 'ci', 'viewer');
  expect(await admin.api('POST', '/v1/tokens', { name: 'ci', role: 'admin' })).toMatchObject(
    problem(409, 'conflict'),
  );
  const shown = [(await admin.api('GET', '/v1/tokens')).body, await eventsOf(admin)];
  expect(JSON.stringify(shown)).not.toContain(ci.token);

  const watch = await ci.watch();
  await admin.api('DELETE', '/v1/tokens/ci');
  const successor = await newToken(admin, 'ci', 'viewer');
  await watch.ended;
  expect(watch.events).toEqual([]);
  expect(await whoami(ci)).toMatchObject(problem(401, 'unauthenticated', 'revoked'));

  const replay = await successor.watch('?after=0');
  await expect.poll(() => replay.events).toEqual(await eventsOf(admin));
});

test('a token that expires ends its watch, and makes no token that outlives it', async () => {
  const admin = await newOrg(rollcall, 'expiring');
  const expires = inMs(5000);
  const brief = await newToken(admin, 'brief', 'admin', { expires });
  const watch = await brief.watch();
  const create = (fields) =>
    brief.api('POST', '/v1/tokens', { name: 'heir', role: 'admin', ...fields });
  expect(await create({ expires: inMs(60_000) })).toMatchObject(forbidden('outlives'));
  expect((await create({})).body.expires).toBe(expires);

  await watch.ended;
  await expect.poll(() => whoami(brief)).toMatchObject(problem(401, 'unauthenticated', 'expired'));
});

test("the operator replaces an org's lost token", async () => {
  const lost = await newOrg(rollcall, 'careless');
  expect(await rollcall.api('POST', '/v1/orgs', { name: 'careless' })).toMatchObject(
    problem(409, 'conflict'),
  );
  const { status, body } = await rollcall.api('POST', '/v1/orgs/careless/tokens');
  expect(status).toBe(201);
  expect((await whoami(holding(rollcall, body.token))).body).toMatchObject({
    org: 'careless',
    role: 'admin',
  });
  expect((await whoami(lost)).status).toBe(401);
  expect((await rollcall.api('POST', '/v1/orgs/nobody/tokens')).status).toBe(404);
});

test('the rate limit holds back one token and no other', async () => {
  const limited = await startRollcall({ roles: 'api', env: { ROLLCALL_RATE_LIMIT: '3' } });
  const busy = await newToken(limited, 'busy', 'viewer');
  const replies = await Promise.all(Array.from({ length: 30 }, () => whoami(busy)));
  expect(replies.find(({ status }) => status !== 200)).toMatchObject({
    ...problem(429, 'rate_limited'),
    headers: { 'retry-after': '1' },
  });
  expect((await whoami(limited)).status).toBe(200);
  await expect.poll(async () => (await whoami(busy)).status, { interval: 500 }).toBe(200);
});
