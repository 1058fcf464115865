import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { beforeAll, expect, test } from 'vitest';
import { defer } from '../support/cleanup.ts';
import { enrol, eventsOf, holding, newOrg, problem } from '../support/fleet.ts';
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

const claimsWith = (changes) => ({
  iss: issuer.url,
  aud: 'rollcall',
  sub: 'user-1',
  groups: ['platform'],
  exp: Math.floor(Date.now() / 1000) + 600,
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
  const watch = await (await signIn({ exp: Math.floor(Date.now() / 1000) + 5 })).watch();
  expect(watch.status).toBe(200);
  await watch.ended;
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
