import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { enrol, eventsOf, newToken, problem } from '../support/fleet.ts';
import { callRaw, holdOpen, openRaw, relaying } from '../support/gateway.ts';
import { startWithIssuer } from '../support/issuer.ts';

const inShop = (rest) => `/api/v1/namespaces/shop/${rest}`;
const inSeconds = (seconds) => new Date(Date.now() + seconds * 1000).toISOString();
let rollcall, person, staging, prod;

beforeAll(async () => {
  ({ rollcall, person } = await startWithIssuer());
  const answer = (request, response) =>
    request.url.includes('watch') ? holdOpen(request, response) : response.end('{}');
  staging = await relaying(rollcall, 'staging', { fields: { labels: { env: 'staging' } }, answer });
  prod = await relaying(rollcall, 'prod', {
    fields: { labels: { env: 'prod' }, impersonate: true },
    answer,
  });
});

async function grant(name, terms, by = rollcall) {
  const { status, body } = await by.api('POST', '/v1/grants', { name, ...terms });
  expect(status, body.detail).toBe(201);
}
const status = async (caller, cluster, path, method = 'GET') =>
  (await callRaw(caller, cluster.at(path), { method })).status;
const contextsOf = async (caller) =>
  parse((await caller.api('GET', '/v1/kubeconfig')).body)
    .contexts.map(({ name, context }) => `${name} ${context.namespace}`)
    .slice(1);
/** Each value of a header, as the cluster got it. */
const linesOf = ({ headersDistinct }, name) =>
  (headersDistinct[name] ?? []).map((line) => Buffer.from(line, 'latin1').toString());

test('a grant opens one namespace of some clusters, and all else is refused before a dial', async () => {
  const dev = await person('dev', ['shop-devs']);
  expect(await contextsOf(dev)).toEqual([]);
  await grant('shop', {
    groups: ['shop-devs'],
    gateway: 'write',
    scope: 'env=staging',
    namespaces: ['shop'],
  });
  expect(await contextsOf(dev)).toEqual(['staging shop']);
  expect((await dev.cli(['whoami'])).stdout).toMatch(/shop\s+viewer\s+write\s+env=staging\s+shop/);

  const refused = [
    await status(dev, prod, inShop('pods')),
    await status(dev, staging, '/api/v1/namespaces/bank/pods'),
    await status(dev, staging, '/api/v1/pods'),
    await status(dev, staging, '/api/v1/namespaces/shop', 'DELETE'),
    await status(await person('shop-devs', ['other']), staging, inShop('pods')),
    (await dev.api('DELETE', '/v1/clusters/staging')).status,
    (await dev.api('GET', '/v1/grants')).status,
  ];
  expect(new Set(refused)).toEqual(new Set([403]));
  expect([...prod.relayed, ...staging.relayed]).toEqual([]);

  prod.requests.length = 0;
  expect((await dev.api('GET', '/v1/namespaces')).body.clusters).toEqual([
    { name: 'staging', namespaces: [] },
  ]);
  expect(prod.requests).toEqual([]);

  expect(await status(dev, staging, inShop('pods/web'), 'DELETE')).toBe(200);
  const [event] = await eventsOf(rollcall, 'type=ClusterAccessed&actor=oidc:dev&order=desc');
  expect(event.data).toMatchObject({
    grant: 'shop',
    auditId: staging.relayed[0].headers['audit-id'],
  });
  expect(linesOf(staging.relayed[0], 'impersonate-user')).toEqual([]);
});

test('two grants never add up', async () => {
  await grant('writes-staging', {
    users: ['two'],
    gateway: 'write',
    scope: 'env=staging',
    role: 'editor',
  });
  await grant('reads-prod', {
    users: ['two'],
    gateway: 'read',
    scope: 'env=prod',
    kubernetesGroups: ['readers'],
  });
  await grant('writes-prod-shop', {
    users: ['two'],
    gateway: 'write',
    scope: 'env=prod',
    namespaces: ['shop'],
    kubernetesGroups: ['shop'],
  });
  const two = await person('two');
  expect(await status(two, prod, '/api/v1/namespaces/bank/pods/p', 'DELETE')).toBe(403);
  expect(await status(two, prod, '/api/v1/secrets')).toBe(403);
  expect(await two.api('PATCH', '/v1/clusters/prod', { annotations: { a: 'b' } })).toMatchObject(
    problem(403, 'forbidden', 'writes-staging has the scope env=staging'),
  );
  expect((await two.api('PATCH', '/v1/clusters/staging', { annotations: { a: 'b' } })).status).toBe(
    200,
  );

  const groupsFor = async (...request) =>
    (await status(two, prod, ...request)) &&
    linesOf(prod.relayed.at(-1), 'impersonate-group').sort();
  expect(await groupsFor(inShop('pods/p'), 'DELETE')).toEqual(['rollcall:shop']);
  expect(await groupsFor('/api/v1/pods')).toEqual(['rollcall:readers']);
  expect(await groupsFor(inShop('pods'))).toEqual(['rollcall:readers', 'rollcall:shop']);
  await status(two, prod, inShop('secrets'));
  const reads = (await eventsOf(rollcall, 'actor=oidc:two')).filter(
    ({ data }) => data.access === 'read',
  );
  expect(reads.map(({ data }) => data.grant)).toEqual(
    expect.arrayContaining(['reads-prod', 'writes-prod-shop']),
  );
});

test("no caller's header removes, adds to or alters the impersonation", async () => {
  await grant('names', {
    groups: ['names'],
    gateway: 'read',
    kubernetesGroups: ['system:masters', 'équipe'],
  });
  const caller = await person('josé', ['names']);
  const send = (headers, by = caller) => callRaw(by, prod.at(inShop('pods')), { headers });
  for (const name of [
    'Impersonate-User',
    'impersonate-group',
    'Impersonate-Uid',
    'Impersonate-Extra-Scopes',
  ])
    expect((await send({ [name]: 'system:admin' })).status).toBe(403);

  await send({
    connection: 'Impersonate-User, Impersonate-Group, Audit-ID',
    'audit-id': 'forged',
    'x-remote-user': 'admin',
  });
  const arrived = prod.relayed.at(-1);
  expect(linesOf(arrived, 'impersonate-user')).toEqual(['rollcall:oidc:josé']);
  expect(linesOf(arrived, 'impersonate-group')).toEqual([
    'rollcall:system:masters',
    'rollcall:équipe',
  ]);
  expect(arrived.rawHeaders.join()).not.toMatch(/forged|x-remote|,Impersonate-User, /);
  for (const name of ['josé ', 'a\r\nImpersonate-Group: system:masters'])
    expect((await send({}, await person(name, ['names']))).status).toBe(403);

  await send({ connection: 'Upgrade, Impersonate-User', upgrade: 'websocket' }, rollcall);
  expect(prod.relayed.at(-1).headers.upgrade).toBe('websocket');
  expect(prod.relayed.at(-1).headers).toMatchObject({ 'impersonate-user': 'rollcall:root' });
  expect(linesOf(prod.relayed.at(-1), 'impersonate-group')).toEqual([]);
});

test.each([
  ['expires', { expires: () => inSeconds(3) }, () => {}],
  ['is removed', {}, (name) => rollcall.api('DELETE', `/v1/grants/${name}`)],
  [
    'loses the namespace',
    {},
    (name) => rollcall.api('PATCH', `/v1/grants/${name}`, { namespaces: ['bank'] }),
  ],
  [
    'loses its Kubernetes group',
    {},
    (name) => rollcall.api('PATCH', `/v1/grants/${name}`, { kubernetesGroups: null }),
  ],
])(
  'a stream ends when its grant %s, and that of another grant goes on',
  async (title, { expires }, end) => {
    const name = title.toLowerCase().replaceAll(' ', '-');
    await grant(`${name}-kept`, { users: [name], gateway: 'read', scope: 'env=staging' });
    await grant(name, {
      users: [name],
      gateway: 'read',
      scope: 'env=prod',
      kubernetesGroups: ['g'],
      expires: expires?.(),
      reason: 'Incident',
    });
    const caller = await person(name);
    const [ending, kept] = await Promise.all(
      [prod, staging].map(({ at }) => openRaw(caller, at(inShop('pods?watch=1')))),
    );
    expect([ending.status, kept.status]).toEqual([200, 200]);
    ending.response.resume();
    await end(name);
    await ending.ended;
    expect(kept.response.destroyed).toBe(false);
  },
);

test('an admin by a grant gives no more than that grant, and for no longer', async () => {
  const expires = inSeconds(3600);
  const limits = { scope: 'team=shop', namespaces: ['shop', 'cart'], kubernetesGroups: ['shop'] };
  await grant('lead', { users: ['lead'], role: 'admin', gateway: 'read', expires, ...limits });
  await grant('lead-writes', { users: ['lead'], gateway: 'write' });
  const lead = await person('lead');
  const within = { users: ['lead'], role: 'admin', gateway: 'read', expires, ...limits };

  for (const more of [
    { gateway: 'write' },
    { scope: 'team in (shop,bank)' },
    { namespaces: ['bank'] },
    { kubernetesGroups: ['admins'] },
    { expires: inSeconds(7200) },
  ]) {
    const { users, ...token } = { ...within, ...more };
    expect((await lead.api('POST', '/v1/grants', { name: 'more', users, ...token })).status).toBe(
      403,
    );
    expect((await lead.api('POST', '/v1/tokens', { name: 'more', ...token })).status).toBe(403);
    expect((await lead.api('PATCH', '/v1/grants/lead', more)).status).toBe(403);
  }
  for (const field of ['scope', 'namespaces', 'expires'])
    expect((await lead.api('PATCH', '/v1/grants/lead', { [field]: null })).status).toBe(403);
  expect((await lead.api('DELETE', '/v1/grants/lead-writes')).status).toBe(403);

  await grant('less', { ...within, scope: 'team=shop,env=dev', namespaces: ['cart'] }, lead);
  expect(
    (await lead.api('POST', '/v1/tokens', { name: 'heir', role: 'admin' })).body,
  ).toMatchObject({ expires, ...limits });
});

test('an editor cannot relabel a cluster into a grant of their own', async () => {
  await enrol(rollcall, 'till', { labels: { team: 'till', env: 'live' } });
  await grant('till-editors', { users: ['till'], role: 'editor', scope: 'team=till' });
  await grant('till-test', { users: ['till'], gateway: 'write', scope: 'env=test' });
  const relabel = async (labels) =>
    (await person('till')).api('PATCH', '/v1/clusters/till', { labels });
  expect(await relabel({ env: 'test' })).toMatchObject(
    problem(403, 'forbidden', 'till-test would apply'),
  );
  expect((await relabel({ env: 'retired' })).status).toBe(200);
  await rollcall.api('PATCH', '/v1/grants/till-editors', {
    gateway: 'write',
    expires: inSeconds(3600),
  });
  expect((await relabel({ env: 'test' })).status).toBe(403);
  await rollcall.api('PATCH', '/v1/grants/till-editors', { expires: null });
  expect((await relabel({ env: 'test' })).status).toBe(200);
});

test.each([
  [{}, 400, 'for nobody'],
  [{ users: ['oidc:ann'] }, 400, 'without oidc:'],
  [{ groups: ['*'] }, 400, 'no wildcard'],
  [{ groups: ['a'], expires: '2020-01-01' }, 400, 'in the past'],
  [{ groups: ['a'], kubernetesGroups: ['a,system:masters'] }, 400, 'no comma'],
  [{ groups: ['a'], scope: 'a b' }, 400, 'label selector'],
  [{ groups: Array(200).fill('g'.repeat(100)) }, 400, '16 KiB'],
  [{ name: 'shop', groups: ['a'] }, 409, 'exists'],
])('a bad grant is refused with its cause (%#)', async (terms, code, cause) => {
  const { status, body } = await rollcall.api('POST', '/v1/grants', { name: 'bad', ...terms });
  expect([status, body.detail]).toEqual([code, expect.stringContaining(cause)]);
});

test('grants are managed from the command line and from fleet files', async () => {
  const run = async (line, options) => (await rollcall.cli(line.split(' '), options)).stdout;
  const get = async () => JSON.parse(await run('grant get filed -o json'));
  await run(
    'grant create filed --group a,b --group cn=c,dc=d --gateway read -n shop --expires 2h --reason Audit',
  );
  expect(await get()).toMatchObject({
    groups: ['a', 'b', 'cn=c,dc=d'],
    namespaces: ['shop'],
    reason: 'Audit',
  });
  await run('grant update filed --no-expires --user ann');
  expect(await get()).toMatchObject({ expires: null, users: ['ann'], gateway: 'read' });

  const input =
    'grants:\n- { name: filed, users: [007], scope: env=prod, role: editor }\n- { name: over, users: [a], expires: 2020-01-01 }';
  expect(await run('apply -f -', { input })).toContain(
    '0 created, 1 updated, 0 removed, 1 unchanged',
  );
  expect(await get()).toMatchObject({
    users: ['007'],
    groups: [],
    gateway: 'none',
    namespaces: [],
  });
  expect(await run('apply -f -', { input })).toContain('2 unchanged');
  expect(await run('grant remove filed')).toContain('Removed');
  const blank = await rollcall.cli(['apply', '-f', '-'], {
    input: 'grants:\n- name: a\n  users: [a]\n  scope:\n',
  });
  expect(blank.stderr).toContain('line 4: grants[0].scope: is missing or empty');
  const forgetful = await rollcall.cli(['apply', '-f', '-'], {
    input: 'clusters: [{ name: prod }]',
  });
  expect(forgetful.stderr).toContain('impersonate: false');
});

test('access says who reaches a cluster and why, now and at any past moment', async () => {
  const { rollcall, person } = await startWithIssuer();
  await enrol(rollcall, 'eu', { labels: { env: 'prod' }, namespaces: ['shop', 'bank'] });
  const admin = await person('u1', ['platform'], { name: 'Ann' });
  await newToken(rollcall, 'reader', 'viewer');
  await newToken(rollcall, 'elsewhere', 'editor', { gateway: 'write', scope: 'env=dev' });
  await newToken(rollcall, 'edits', 'editor', { gateway: 'write', selector: 'env=dev' });
  const expires = inSeconds(3600);
  await grant(
    'inc',
    {
      users: ['bo'],
      gateway: 'write',
      scope: 'env=prod',
      namespaces: ['shop', 'cart'],
      expires,
      reason: 'Incident 42',
    },
    admin,
  );
  const [{ position, time }] = await eventsOf(rollcall, 'type=GrantCreated');

  const auditor = await person('auditor');
  const access = async (...flags) =>
    JSON.parse((await auditor.cli(['access', 'eu', '-o', 'json', ...flags])).stdout);
  const rows = async (...flags) =>
    (await access(...flags)).access.map(({ kind, name, role, gateway, namespaces }) =>
      `${kind} ${name} ${role} ${gateway} ${namespaces}`.trim(),
    );
  const then = [
    'root root admin write shop,bank',
    'mapping platform admin write shop,bank',
    'grant inc viewer write shop',
    'token edits editor none',
  ];
  expect(await rows()).toEqual(then);
  expect((await auditor.cli(['access', 'eu'])).stdout).toContain(
    'grant inc on env=prod, from oidc:u1 (Ann): Incident 42',
  );
  expect(await rows('--as-of', expires)).toEqual(then.toSpliced(2, 1));

  await rollcall.api('DELETE', '/v1/tokens/edits');
  await rollcall.api('PATCH', '/v1/clusters/eu', { labels: { env: 'dev' }, namespaces: [] });
  await rollcall.restart({ ROLLCALL_OIDC_MAPPING: '*=default:viewer:read,never=default:admin' });
  expect(await rows()).toEqual([
    'root root admin write',
    'mapping * viewer read',
    'token elsewhere editor write',
  ]);
  await rollcall.api('DELETE', '/v1/clusters/eu');
  expect(await rows('--as-of', String(position))).toEqual(then);
  expect(await rows('--as-of', time)).toEqual(then);
  expect(await rows('--as-of', String(position - 1))).toEqual(then.toSpliced(2, 1));
});
