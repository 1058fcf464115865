import { once } from 'node:events';
import { request } from 'node:http';
import { beforeAll, expect, test } from 'vitest';
import { linkIn } from '../support/browser.ts';
import { base64, createCa } from '../support/certificates.ts';
import { enrol, holding, newOrg, newToken, problem, register, simulate } from '../support/fleet.ts';
import { createProvider } from '../support/providers.ts';
import { startRollcall } from '../support/rollcall.ts';

const PROVIDED = 'the-token-that-the-provider-gives';
const DEV = { labels: { env: 'dev' } };
const PROD = { labels: { env: 'prod' } };
const IN_DEV = { gateway: 'write', selector: 'env=dev' };

const orgs = Array.from({ length: 20 }, (_, index) => `org-${index}`);
let rollcall;

beforeAll(async () => {
  const provider = await createProvider({ orgs, profileSourcedCLIArgsPolicy: 'Append' });
  await provider.give(PROVIDED);
  rollcall = await startRollcall({ roles: 'api,bridge', env: provider.env });
});

const forbidden = (detail) => problem(403, 'forbidden', detail);
const created = { status: 201 };
const ok = { status: 200 };
const nextOrg = () => newOrg(rollcall, orgs.pop());
const relabel = (caller, name, labels) => caller.api('PATCH', `/v1/clusters/${name}`, { labels });

const provide = (caller, name, { server, caData }, fields = {}, more = {}) =>
  caller.api('POST', '/v1/clusters', {
    name,
    credentialProvider: { name: 'cloud', server, caData, ...more },
    ...fields,
  });

const sync = (caller, name, cluster, selector, namespace?) =>
  caller.api('POST', '/v1/syncs', {
    name,
    resource: { apiVersion: 'v1', kind: 'Secret' },
    source: { cluster, namespace },
    target: { selector },
  });

const source = (caller, name, cluster) =>
  caller.api('POST', '/v1/sources', { name, cluster, kind: 'Cluster', namespace: 'fleet' });

test("a token cannot relabel a cluster into its maker's selector", async () => {
  const owner = await nextOrg();
  const prod = await enrol(owner, 'prod', PROD);
  const maker = await newToken(owner, 'maker', 'admin', IN_DEV);
  const child = await newToken(maker, 'child', 'editor', { selector: 'x=y' });

  expect(await relabel(child, 'prod', { env: 'dev' })).toMatchObject(forbidden('env=dev'));
  expect(await register(child, 'prod', prod, DEV)).toMatchObject(forbidden('env=dev'));
  expect(await relabel(child, 'prod', { x: 'y', team: 'shop' })).toMatchObject(ok);
  expect(await relabel(owner, 'prod', { env: 'dev' })).toMatchObject(ok);
});

test('only a selector that a token or its makers had is closed to it, even once they are revoked', async () => {
  const owner = await nextOrg();
  const prod = await enrol(owner, 'prod', PROD, { token: PROVIDED });
  const maker = await newToken(owner, 'maker', 'admin', IN_DEV);
  const middle = await newToken(maker, 'middle', 'admin', { selector: 'team=a' });
  const child = await newToken(middle, 'child', 'editor', { selector: 'x=y' });
  for (const name of ['maker', 'middle']) await owner.api('DELETE', `/v1/tokens/${name}`);
  const namesake = await newToken(owner, 'middle', 'editor', { selector: 'env=dev,team=a' });
  const labels = { env: 'dev', team: 'b' };

  expect(await relabel(child, 'prod', labels)).toMatchObject(forbidden('maker, env=dev'));
  expect(await relabel(namesake, 'prod', labels)).toMatchObject(ok);
  expect(await provide(child, 'prod', prod)).toMatchObject(forbidden('maker, env=dev'));
  expect(await provide(namesake, 'prod', prod)).toMatchObject(created);
  for (const caller of [child, namesake]) {
    expect(await relabel(caller, 'prod', { team: 'a' })).toMatchObject(forbidden('env=dev,team=a'));
  }
});

test("a token cannot bring a provider's credential within its selector", async () => {
  const owner = await nextOrg();
  const prod = await simulate({ token: PROVIDED });
  await provide(owner, 'prod', prod, PROD);
  const admin = await newToken(owner, 'deputy', 'admin', IN_DEV);
  const child = await newToken(admin, 'child', 'editor', { selector: 'x=y' });
  const dialled = prod.connections;

  for (const caller of [admin, child]) {
    expect(await provide(caller, 'mine', prod, { ...DEV, force: true })).toMatchObject(
      forbidden('provider'),
    );
  }
  await admin.api('DELETE', '/v1/clusters/prod');
  expect(await provide(admin, 'mine', prod, DEV)).toMatchObject(forbidden('provider'));
  expect(prod.connections).toBe(dialled);

  expect(await register(admin, 'mine', prod, DEV)).toMatchObject(created);
  expect(await provide(admin, 'mine', prod)).toMatchObject(forbidden('provider'));
  expect(await provide(admin, 'prod', prod, { ...PROD, force: true })).toMatchObject(created);
});

test("an editor with gateway access cannot shed a bound through a provider's credential", async () => {
  const owner = await nextOrg();
  const prod = await simulate({ token: PROVIDED });
  await provide(owner, 'prod', prod, { namespaces: ['shop'] });
  const editor = await newToken(owner, 'editor', 'editor', { gateway: 'read' });

  expect(await provide(editor, 'all', prod, { force: true })).toMatchObject(forbidden('admin'));
  expect(await provide(editor, 'prod', prod, {}, { args: ['another-role'] })).toMatchObject(
    forbidden('admin'),
  );
  expect(await provide(editor, 'prod', prod, PROD)).toMatchObject(created);
  const caData = base64(prod.ca.cert + (await createCa()).cert);
  expect((await provide(editor, 'prod', prod, {}, { caData })).body).toMatchObject({
    credential: { generation: 2 },
  });

  await editor.api('DELETE', '/v1/clusters/prod');
  expect(await provide(editor, 'prod', prod)).toMatchObject(forbidden('admin'));
  const ci = await newToken(owner, 'ci', 'editor');
  expect(await provide(ci, 'prod', prod)).toMatchObject(created);
});

test("both ends of an admin's sync lie within its selector", async () => {
  const owner = await nextOrg();
  await enrol(owner, 'prod', PROD);
  await enrol(owner, 'dev', DEV);
  const admin = await newToken(owner, 'deputy', 'admin', { selector: 'env in (dev,test)' });

  expect(await sync(admin, 'out-of', 'prod', 'env=dev')).toMatchObject(forbidden('reads prod'));
  for (const selector of ['env=prod', '', 'tier=edge']) {
    expect(await sync(admin, 'into', 'dev', selector)).toMatchObject(forbidden('target'));
  }
  expect(await sync(admin, 'within', 'dev', 'tier=edge,env=test')).toMatchObject(created);

  await sync(owner, 'wide', 'dev', 'env=prod');
  expect(await admin.api('DELETE', '/v1/syncs/wide?prune=true')).toMatchObject(forbidden('target'));
  expect(await admin.api('DELETE', '/v1/syncs/within?prune=true')).toMatchObject(ok);
});

test('an admin with a selector joins no sync that leads out of it', async () => {
  const owner = await nextOrg();
  await enrol(owner, 'prod', PROD);
  await enrol(owner, 'dev', DEV);
  const edge = await enrol(owner, 'edge', { labels: { env: 'dev', copies: 'prod' } });
  await sync(owner, 'from-prod', 'prod', 'copies=prod');
  await sync(owner, 'from-dev', 'dev', 'copies=dev');
  const admin = await newToken(owner, 'deputy', 'admin', IN_DEV);
  const own = await simulate();

  expect(
    await register(admin, 'own', own, { labels: { env: 'dev', copies: 'prod' } }),
  ).toMatchObject(forbidden('reads prod'));
  expect(await register(admin, 'edge', own, { force: true })).toMatchObject(
    forbidden('reads prod'),
  );
  expect(await relabel(admin, 'prod', { copies: 'dev' })).toMatchObject(forbidden('from-dev'));
  expect(await register(admin, 'dev', own, { force: true })).toMatchObject(forbidden('from-dev'));

  edge.setToken('rotated-by-the-admin');
  expect(await register(admin, 'edge', edge)).toMatchObject(created);
  expect(
    await register(admin, 'own', own, { labels: { env: 'dev', copies: 'dev' } }),
  ).toMatchObject(created);
});

test('an admin with a selector lifts no bound that holds back a sync leading out of it', async () => {
  const owner = await nextOrg();
  await enrol(owner, 'prod', PROD);
  await enrol(owner, 'dev', DEV);
  const admin = await newToken(owner, 'deputy', 'admin', IN_DEV);
  const bound = (caller, name, namespaces) =>
    caller.api('PATCH', `/v1/clusters/${name}`, { namespaces });

  for (const [from, to, namespace] of [
    ['prod', 'dev', undefined],
    ['prod', 'dev', 'bank'],
    ['dev', 'prod', 'bank'],
  ]) {
    expect(await sync(owner, 'copy', from, `env=${to}`, namespace)).toMatchObject(created);
    for (const name of [from, to]) {
      await bound(owner, name, ['shop']);
      expect(await bound(admin, name, [])).toMatchObject(forbidden('sync copy'));
      const takes = (added) => (namespace ? added === namespace : name === to);
      for (const added of ['bank', 'other']) {
        const { status } = await bound(admin, name, ['shop', added]);
        expect(status, `${added} on ${name}`).toBe(takes(added) ? 403 : 200);
      }
      await bound(owner, name, []);
    }
    await owner.api('DELETE', '/v1/syncs/copy');
  }

  await sync(owner, 'within', 'dev', 'env=dev');
  await bound(owner, 'dev', ['shop']);
  expect(await bound(admin, 'dev', [])).toMatchObject(ok);
});

test("a sync's origin cannot leave the selector and then take a provider's credential", async () => {
  const admin = await newToken(await nextOrg(), 'deputy', 'admin', IN_DEV);
  const prod = await enrol(admin, 'origin', DEV, { token: PROVIDED });
  await sync(admin, 'copy', 'origin', 'env=dev');
  expect(await provide(admin, 'origin', prod, PROD)).toMatchObject(forbidden('reads origin'));
});

test('a token with a selector neither makes a source nor replaces its hub', async () => {
  const owner = await nextOrg();
  await enrol(owner, 'hub', DEV);
  const admin = await newToken(owner, 'deputy', 'admin', IN_DEV);
  expect(await source(admin, 'fleet', 'hub')).toMatchObject(forbidden('no selector'));
  expect(await source(owner, 'fleet', 'hub')).toMatchObject(created);
  await owner.api('PATCH', '/v1/clusters/hub', { namespaces: ['shop'] });
  expect(await admin.api('PATCH', '/v1/clusters/hub', { namespaces: [] })).toMatchObject(
    forbidden('no selector'),
  );
  await admin.api('DELETE', '/v1/clusters/hub');
  expect(await register(admin, 'hub', await simulate(), DEV)).toMatchObject(
    forbidden('no selector'),
  );
});

test('removing an imported cluster sheds neither its bound nor its place outside a selector', async () => {
  const owner = await nextOrg();
  const prod = await simulate({ token: PROVIDED });
  const profile = {
    metadata: { name: 'prod', namespace: 'fleet', uid: 'one', resourceVersion: '1', ...PROD },
    status: {
      conditions: [{ type: 'ControlPlaneHealthy', status: 'True' }],
      accessProviders: [
        {
          name: 'cloud',
          cluster: { server: prod.server, 'certificate-authority-data': prod.caData },
        },
      ],
    },
  };
  (await enrol(owner, 'hub')).setFault(({ url }, response) => {
    if (!url.startsWith('/apis/multicluster')) return false;
    if (url.includes('watch=')) return response.flushHeaders();
    const resources = [{ name: 'clusterprofiles', kind: 'ClusterProfile', namespaced: true }];
    response.end(
      JSON.stringify({ resources, items: [profile], metadata: { resourceVersion: '1' } }),
    );
  });
  const fleet = { name: 'fleet', cluster: 'hub', kind: 'ClusterProfile', namespace: 'fleet' };
  await owner.api('POST', '/v1/sources', fleet);
  const at = '/v1/clusters/prod';
  await expect.poll(() => owner.api('PATCH', at, { namespaces: ['shop'] })).toMatchObject(ok);

  const editor = await newToken(owner, 'editor', 'editor', { gateway: 'read' });
  for (const caller of [editor, await newToken(owner, 'deputy', 'admin', IN_DEV)]) {
    expect(await caller.api('DELETE', at)).toMatchObject(forbidden('source fleet'));
    expect(await caller.api('PATCH', at, { ttl: '1s' })).toMatchObject(forbidden('source fleet'));
  }
  await owner.api('DELETE', at);
  await expect.poll(async () => (await owner.api('GET', at)).body.namespaces).toEqual([]);
  await owner.api('PATCH', at, { namespaces: ['shop'] });
  await owner.api('DELETE', '/v1/sources/fleet');
  expect((await editor.api('DELETE', at)).body).toEqual({ removed: true });
});

test('a request whose body arrives after its token is revoked does nothing', async () => {
  const owner = await nextOrg();
  const { token } = await newToken(owner, 'leaver', 'admin');
  const held = request(`${rollcall.url}/v1/tokens`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, expect: '100-continue' },
  });
  await once(held, 'continue');
  await holding(rollcall, token).api('GET', '/v1/whoami');
  await owner.api('DELETE', '/v1/tokens/leaver');
  const [reply] = await once(held.end('{"name":"heir","role":"admin"}'), 'response');
  expect(reply.resume().statusCode).toBe(401);
});

test("a selector with its maker's, and a range, each have a longest form", async () => {
  const long = (key) => Array.from({ length: 200 }, (_, index) => `${key}${index}=a`).join();
  const maker = await newToken(await nextOrg(), 'maker', 'admin', { selector: long('a') });
  expect(
    await maker.api('POST', '/v1/tokens', { name: 'child', role: 'viewer', selector: long('b') }),
  ).toMatchObject(problem(400, 'invalid_request', '2048'));
  const allowedCidrs = [`127.0.0.0/${'0'.repeat(64)}8`];
  expect(await rollcall.api('POST', '/v1/orgs', { name: 'long', allowedCidrs })).toMatchObject(
    problem(400, 'invalid_request', '64'),
  );
});

test('a token made after a sign-in outlives it, and the command says how long it lasts', async () => {
  const signedIn = holding(rollcall, linkIn(rollcall.output()).split('=')[1]);
  expect((await signedIn.cli(['token', 'create', 'endless'])).stderr).toContain('never expires');
  expect((await signedIn.cli(['token', 'create', 'ci', '--expires', '90d'])).stderr).toMatch(
    /expires in (89|90)d/,
  );
});

test('ever-changing bad tokens meet the rate limit, which locks no good token out', async () => {
  const limited = await startRollcall({ roles: 'api', env: { ROLLCALL_RATE_LIMIT: '3' } });
  const unused = await newToken(limited, 'unused', 'viewer');
  const whoami = (token) => limited.api('GET', '/v1/whoami', undefined, { token });
  const flood = (round) =>
    Promise.all(Array.from({ length: 30 }, (_, index) => whoami(`rc_${round}_${index}`)));

  const replies = await flood(1);
  expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([401, 429]));
  expect(replies.find(({ status }) => status === 429).headers['retry-after']).toBe('1');
  const [, ...good] = await Promise.all([flood(2), whoami(unused.token), whoami(limited.token)]);
  expect(good).toMatchObject([ok, ok]);
  await expect.poll(async () => (await whoami('rc_one')).status, { interval: 500 }).toBe(401);
});
