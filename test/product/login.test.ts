import { readdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { enrol, eventsOf, holding, problem } from '../support/fleet.ts';
import { newLaptop, signInAs, startWithIssuer } from '../support/issuer.ts';
import { startRollcall } from '../support/rollcall.ts';

const SECRET = 'a-client-secret-that-stays-on-the-server';

const accounts = () => ({
  u1: { name: 'Ann Lee', email: 'ann@example.com', email_verified: true, groups: ['platform'] },
  u2: { name: 'Bo', email: 'bo@example.com', email_verified: false, groups: ['shop-devs'] },
});

async function signedIn(options = {}, flags = []) {
  const system = await startWithIssuer({ accounts: accounts(), ...options });
  const laptop = await newLaptop();
  const result = await laptop.login([system.rollcall.url, ...flags], (url) =>
    signInAs(options.as ?? 'u1', url),
  );
  const folder = join(laptop.home, '.rollcall/logins');
  const file = async () =>
    join(
      folder,
      (await readdir(folder)).find((name) => name.endsWith('.json')),
    );
  const saved = async () => JSON.parse(await readFile(await file(), 'utf8'));
  /** Moves the machine's own record of the expiry into the past. */
  const expire = async () =>
    writeFile(await file(), JSON.stringify({ ...(await saved()), expires: 1 }));
  const whoami = async () => JSON.parse((await laptop.cli(['whoami', '-o', 'json'])).stdout);
  return { ...system, laptop, result, file, saved, expire, whoami };
}

describe.each([
  ['public', undefined],
  ['confidential', SECRET],
])('with a %s client', (_, secret) => {
  test.each([[[]], [['--device']]])(
    'login %j lasts across expiry, and logout revokes it',
    async (flags) => {
      const { rollcall, issuer, laptop, result, file, saved, expire, whoami } = await signedIn(
        { secret },
        flags,
      );
      expect(result).toMatchObject({
        code: 0,
        output: expect.stringContaining('as oidc:u1 (Ann Lee <ann@example.com>)'),
      });
      expect(await whoami()).toMatchObject({
        actor: 'oidc:u1',
        role: 'admin',
        groups: ['platform'],
      });
      expect((await stat(await file())).mode & 0o777).toBe(0o600);

      await expire();
      const copies = await Promise.all(
        Array.from({ length: 10 }, () => laptop.cli(['credential', rollcall.url])),
      );
      expect(new Set(copies.map(({ stdout }) => JSON.parse(stdout).status.token))).toEqual(
        new Set([(await saved()).token]),
      );
      expect(issuer.refreshes).toBe(1);

      const { refreshToken } = await saved();
      expect(await laptop.cli(['logout'])).toMatchObject({ code: 0, stderr: '' });
      expect(await laptop.cli(['whoami'])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(`rollcall login ${rollcall.url}`),
      });
      expect(await rollcall.api('POST', '/auth/refresh', { refreshToken })).toMatchObject(
        problem(401, 'unauthenticated', 'invalid_grant'),
      );
      expect(result.output + rollcall.output()).not.toContain(SECRET);
    },
  );
});

test('a refresh brings the groups of today, survives an outage of the issuer, and fails for a closed account', async () => {
  const { issuer, laptop, expire, whoami } = await signedIn({ thin: true });
  expect(await whoami()).toMatchObject({ role: 'admin', actorName: 'Ann Lee <ann@example.com>' });
  issuer.accounts.u1.groups = [];
  await expire();
  issuer.down = true;
  expect(await laptop.cli(['credential'])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('Try again'),
  });
  issuer.down = '/me';
  expect(await laptop.cli(['whoami'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('user info'),
  });
  issuer.down = false;
  expect(await whoami()).toMatchObject({ role: 'viewer' });

  delete issuer.accounts.u1;
  await expire();
  expect(await laptop.cli(['credential'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('rollcall login'),
  });
});

test("a person's kubeconfig holds no token, and events carry their name", async () => {
  const { rollcall, laptop, saved } = await signedIn({
    env: { ROLLCALL_OIDC_USERNAME_CLAIM: 'email' },
  });
  await enrol(holding(rollcall, (await saved()).token), 'prod');
  expect((await eventsOf(rollcall))[0]).toMatchObject({
    actor: 'oidc:ann@example.com',
    actorName: 'Ann Lee',
  });
  expect((await laptop.cli(['events'])).stdout).toContain('oidc:ann@example.com (Ann Lee)');
  const { stdout: input } = await laptop.cli(['audit', 'export']);
  expect((await laptop.cli(['audit', 'verify', '-'], { input })).code).toBe(0);

  const { users } = parse((await laptop.cli(['kubeconfig'])).stdout);
  expect(users[0].user).toEqual({
    exec: expect.objectContaining({ args: [expect.any(String), 'credential', rollcall.url] }),
  });
  expect(await laptop.cli(['kubeconfig', '-o', 'argocd'])).toMatchObject({ code: 1, stdout: '' });
  const withToken = await laptop.cli(['whoami'], {
    env: { ROLLCALL_TOKEN: rollcall.token },
  });
  expect(withToken.stdout).toContain('root');
  const elsewhere = await laptop.cli(['whoami'], { env: { ROLLCALL_URL: rollcall.tlsUrl } });
  expect(elsewhere.stderr).toContain('Set ROLLCALL_TOKEN');
});

test.each([
  ['is turned away by the issuer', { as: 'nobody' }, 'access_denied'],
  [
    'maps to no org',
    { as: 'u2', env: { ROLLCALL_OIDC_MAPPING: 'platform=default:admin' } },
    'ROLLCALL_OIDC_MAPPING',
  ],
  [
    'is named by an address that is not verified',
    { as: 'u2', env: { ROLLCALL_OIDC_USERNAME_CLAIM: 'email' } },
    'email_verified',
  ],
  [
    'meets a wrong client secret',
    { secret: SECRET, env: { ROLLCALL_OIDC_CLIENT_SECRET: 'wrong' } },
    'invalid_client',
  ],
])('a person who %s is told so in both places, and nothing is kept', async (_, options, cause) => {
  const { result, laptop } = await signedIn(options);
  const said = expect.stringContaining(cause);
  expect(result).toMatchObject({ code: 1, output: said, visited: { text: said } });
  expect(await readdir(laptop.home)).toEqual([]);
});

test('a code is of use only with its own ticket, once, and no ticket opens as another kind', async () => {
  const { rollcall } = await startWithIssuer({
    accounts: accounts(),
    env: {
      ROLLCALL_OIDC_AUDIENCE: 'api://rollcall',
      ROLLCALL_OIDC_CLIENT_ID: 'rollcall',
      ROLLCALL_OIDC_SCOPES: 'groups, offline_access',
    },
  });
  const post = (path, body) => rollcall.api('POST', `/auth${path}`, body, { token: null });
  const start = async () =>
    (await post('/browser', { redirectUri: `${rollcall.url}/auth/callback` })).body;
  const [own, other] = [await start(), await start()];
  expect(Object.fromEntries(new URL(own.url).searchParams)).toMatchObject({
    scope: 'openid groups offline_access',
    code_challenge_method: 'S256',
  });
  const [page, answer] = (await signInAs('u1', own.url)).url.split('#login?');
  expect(page).toBe(`${rollcall.url}/`);

  const refused = problem(401, 'unauthenticated');
  expect(await post('/browser/token', { ticket: other.ticket, answer })).toMatchObject(refused);
  expect(
    await post('/browser/token', {
      ticket: other.ticket,
      answer: answer.replace(own.state, other.state),
    }),
  ).toMatchObject(refused);
  const { token, refreshToken } = (await post('/browser/token', { ticket: own.ticket, answer }))
    .body;
  const whoami = (bearer) => holding(rollcall, bearer).api('GET', '/v1/whoami');
  expect((await whoami(token)).body.role).toBe('admin');
  for (const bearer of [
    refreshToken,
    refreshToken.replace('refresh', 'session'),
    token.slice(0, -4),
    'session~',
  ])
    expect(await whoami(bearer)).toMatchObject(refused);
  expect(await post('/refresh', { refreshToken: token })).toMatchObject(refused);

  const twice = [
    await post('/refresh', { refreshToken }),
    await post('/refresh', { refreshToken }),
  ];
  expect(twice.map(({ status }) => status)).toEqual([200, 200]);
  expect(await post('/browser/token', { ticket: own.ticket, answer })).toMatchObject(refused);
});

test('a server with no issuer says so', async () => {
  const rollcall = await startRollcall({ roles: 'api' });
  expect((await rollcall.api('GET', '/auth', undefined, { token: null })).body).toEqual({
    sso: false,
  });
  const laptop = await newLaptop();
  expect(await laptop.cli(['login', rollcall.url])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('ROLLCALL_OIDC_ISSUER'),
  });
  expect((await laptop.cli(['login'])).stderr).toContain('rollcall login URL');
});

test('a device login outlasts a poll that fails', async () => {
  const { rollcall, issuer } = await startWithIssuer({ accounts: accounts() });
  const result = await (
    await newLaptop()
  ).login([rollcall.url, '--device'], async (url) => {
    issuer.down = true;
    await expect.poll(rollcall.output).toContain('a call to the OIDC issuer failed');
    issuer.down = false;
    return signInAs('u1', url);
  });
  expect(result.code).toBe(0);
});
