import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { beforeAll, expect, test } from 'vitest';
import { defer } from '../support/cleanup.ts';
import { enrol, eventsOf, holding, newOrg, newToken, problem } from '../support/fleet.ts';
import { startRollcall } from '../support/rollcall.ts';

async function newKey(kid) {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  return { kid, privateKey, jwk: { ...(await exportJWK(publicKey)), kid } };
}

const issuer = { url: '', key: undefined, down: false };
let rollcall;

beforeAll(async () => {
  issuer.key = await newKey('first');
  const server = createServer((request, response) => {
    const discovery = { issuer: issuer.url, jwks_uri: `${issuer.url}/keys` };
    response.statusCode = issuer.down ? 502 : 200;
    response.end(JSON.stringify(request.url === '/keys' ? { keys: [issuer.key.jwk] } : discovery));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  issuer.url = `http://127.0.0.1:${server.address().port}`;
  rollcall = await startRollcall({
    roles: 'api',
    env: {
      ROLLCALL_OIDC_ISSUER: issuer.url,
      ROLLCALL_OIDC_AUDIENCE: 'rollcall',
      ROLLCALL_OIDC_MAPPING: 'platform=default:editor, auditors=shop:viewer, lost=nowhere:admin',
    },
  });
  await newOrg(rollcall, 'shop');
});

const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;

const claimsWith = (changes) => ({
  iss: issuer.url,
  aud: 'rollcall',
  sub: 'user-1',
  groups: ['platform'],
  exp: inSeconds(600),
  ...changes,
});

async function signIn(changes = {}, { kid, privateKey } = issuer.key) {
  const jwt = new SignJWT(claimsWith(changes)).setProtectedHeader({ alg: 'ES256', kid });
  return holding(rollcall, await jwt.sign(privateKey));
}

const whoami = async (client) => (await client).api('GET', '/v1/whoami');

test('claims decide the org and role, and the log names the subject', async () => {
  await enrol(await signIn({ groups: ['other', 'auditors', 'platform'] }), 'prod');
  expect((await eventsOf(rollcall))[0].actor).toBe('oidc:user-1');
  expect((await whoami(signIn({ groups: 'auditors' }))).body).toMatchObject({
    org: 'shop',
    role: 'viewer',
  });
});

test.each([
  ['a wrong audience', { aud: 'another' }, 'aud'],
  ['another issuer', { iss: 'https://issuer.example' }, 'iss'],
  ['a past expiry', { exp: 1 }, 'exp'],
  ['no expiry', { exp: undefined }, 'exp'],
  ['a subject that cannot be stored', { sub: 'a\0' }, 'sub'],
])('a token with %s is refused', async (_, changes, cause) => {
  expect(await whoami(signIn(changes))).toMatchObject(problem(401, 'unauthenticated', cause));
});

test('a token that the issuer did not sign is refused', async () => {
  const unsigned = holding(rollcall, new UnsecuredJWT(claimsWith({})).encode());
  for (const client of [
    unsigned,
    holding(rollcall, 'a.b.c'),
    signIn({}, await newKey(issuer.key.kid)),
  ]) {
    expect(await whoami(client)).toMatchObject(problem(401, 'unauthenticated'));
  }
});

test.each([[['other']], [['lost']], [undefined]])(
  'the groups %j give no access',
  async (groups) => {
    expect(await whoami(signIn({ groups }))).toMatchObject(
      problem(403, 'forbidden', 'ROLLCALL_OIDC_MAPPING'),
    );
  },
);

test('a watch ends when its token expires', async () => {
  const watch = await (await signIn({ exp: inSeconds(-55) })).watch();
  expect(watch.status).toBe(200);
  await newToken(rollcall, 'meanwhile', 'viewer');
  await watch.ended;
  expect(watch.events).toHaveLength(1);
});

test.each([
  ['nbf', 30, 200],
  ['nbf', 90, 401],
  ['exp', -30, 200],
  ['exp', -90, 401],
])("the issuer's clock may be a minute off: %s in %i s gets %i", async (claim, seconds, status) => {
  expect((await whoami(signIn({ [claim]: inSeconds(seconds) }))).status).toBe(status);
});

test('an email address that the issuer has not verified maps to nothing', async () => {
  const byEmail = await startRollcall({
    roles: 'api',
    env: {
      ROLLCALL_OIDC_ISSUER: issuer.url,
      ROLLCALL_OIDC_AUDIENCE: 'rollcall',
      ROLLCALL_OIDC_CLAIM: 'email',
      ROLLCALL_OIDC_MAPPING: 'ann@example.com=default:admin',
    },
  });
  const asAnn = async (email_verified) =>
    whoami(holding(byEmail, (await signIn({ email: 'ann@example.com', email_verified })).token));
  for (const verified of [false, 'false', null]) {
    expect(await asAnn(verified)).toMatchObject(problem(401, 'unauthenticated', 'email_verified'));
  }
  for (const verified of [true, 'true', undefined])
    expect((await asAnn(verified)).status).toBe(200);
  expect((await whoami(signIn({ email_verified: false }))).status).toBe(200);
});

test("the issuer's new key is picked up and its old one dropped, and its outage is no 401", async () => {
  const old = await signIn();
  issuer.key = await newKey('second');
  issuer.down = true;
  await expect.poll(() => whoami(signIn())).toMatchObject(problem(503, 'unavailable', 'issuer'));
  issuer.down = false;
  await expect.poll(async () => (await whoami(signIn())).status).toBe(200);
  expect((await whoami(old)).status).toBe(401);
});
