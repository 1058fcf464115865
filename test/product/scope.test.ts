import { beforeAll, expect, test } from 'vitest';
import { routes } from '#contract';
import {
  enrol,
  eventsOf,
  newOrg,
  newToken,
  problem,
  register,
  simulate,
} from '../support/fleet.ts';
import { callRaw } from '../support/gateway.ts';
import { createProvider } from '../support/providers.ts';
import { startRollcall } from '../support/rollcall.ts';

const until = '2099-01-01';
const resource = { apiVersion: 'v1', kind: 'ConfigMap' };
const url = 'http://127.0.0.1:9/hook';
const sync = (name, cluster, selector, namespace = 'shop') => ({
  name,
  resource,
  source: { cluster, namespace },
  target: { selector },
});
let rollcall, lead, bank, shop, spare, silence;

beforeAll(async () => {
  const provider = await createProvider();
  rollcall = await startRollcall({ roles: 'api', env: provider.env });
  bank = await enrol(rollcall, 'bank', { labels: { team: 'bank' }, default: true });
  shop = await enrol(rollcall, 'shop', { labels: { team: 'shop' } });
  spare = await simulate();
  lead = await newToken(rollcall, 'lead', 'admin', { gateway: 'write', scope: 'team=shop' });
  const create = async (kind, body) => {
    const reply = await rollcall.api('POST', `/v1/${kind}`, body);
    expect(reply.status, reply.body.detail).toBe(201);
    return reply.body;
  };
  silence = await create('silences', { cluster: 'bank', until, comment: 'Theirs' });
  await create('subscriptions', { name: 'all', kind: 'webhook', url });
  await create('checks', { name: 'all', resource });
  await create('grants', { name: 'all', groups: ['all'] });
  await create('tokens', { name: 'all', role: 'viewer' });
  await create('syncs', sync('all', 'bank', 'team=bank'));
  await create('sources', { name: 'all', cluster: 'bank', kind: 'Cluster', namespace: 'hub' });
});

const ownLabels = { labels: { team: 'shop' } };
const registration = (name, fields) => ({
  name,
  kubeconfig: spare.kubeconfig(),
  force: true,
  ...fields,
});

/** For each route that changes anything, calls that would touch what lies outside team=shop. */
const outside = () => ({
  registerCluster: [
    ['', registration('new', {})],
    ['', registration('new', { labels: { team: 'bank' } })],
    ['', registration('bank', ownLabels)],
    ['', { name: 'bank', kubeconfig: bank.kubeconfig() }],
    ['', { name: 'shop', kubeconfig: shop.kubeconfig(), labels: {} }],
    [
      '',
      {
        name: 'new',
        ...ownLabels,
        credentialProvider: { name: 'cloud', server: bank.server, caData: bank.caData },
      },
    ],
  ],
  updateCluster: [
    ['bank', ownLabels],
    ['bank', { ttl: '1s' }],
    ['shop', { labels: { team: 'bank' } }],
    ['shop', { default: true }],
  ],
  removeCluster: [['bank']],
  refreshCluster: [['bank']],
  createAgentToken: [['bank', {}]],
  createSilence: [{}, { cluster: 'bank' }, { cluster: 'unknown' }, { selector: 'env=prod' }].map(
    (which) => ['', { until, comment: 'x', ...which }],
  ),
  removeSilence: [[silence.id]],
  createSubscription: [['', { name: 'new', kind: 'webhook', url }]],
  updateSubscription: [['all', { selector: 'team=shop' }]],
  removeSubscription: [['all']],
  testSubscription: [['all']],
  rotateSubscriptionSecret: [['all']],
  createCheck: [['', { name: 'new', resource }]],
  updateCheck: [['all', { selector: 'team=shop' }]],
  removeCheck: [['all']],
  testCheck: [['all', { cluster: 'bank' }]],
  createToken: [['', { name: 'new', role: 'viewer', scope: 'team=bank' }]],
  revokeToken: [['all']],
  createGrant: [['', { name: 'new', groups: ['a'] }]],
  updateGrant: [['all', { scope: 'team=shop' }]],
  removeGrant: [['all']],
  createSource: [['', { name: 'new', cluster: 'shop', kind: 'Cluster', namespace: 'hub' }]],
  updateSource: [['all', { cluster: 'shop' }]],
  confirmSource: [['all', {}]],
  removeSource: [['all']],
  createSync: [
    ['', sync('new', 'bank', 'team=shop')],
    ['', sync('new', 'shop', '')],
  ],
  updateSync: [['all', { source: { cluster: 'shop' }, target: { selector: 'team=shop' } }]],
  removeSync: [['all']],
});

test('every route that changes anything refuses what lies outside the scope, and dials nothing', async () => {
  const changing = Object.keys(routes).filter(
    (name) => !routes[name].at.startsWith('GET') && routes[name].needs !== 'operator',
  );
  expect(Object.keys(outside()).sort()).toEqual(changing.sort());
  const before = await eventsOf(rollcall);
  bank.requests.length = 0;
  for (const [route, calls] of Object.entries(outside())) {
    const [method, path] = routes[route].at.split(' ');
    for (const [name, body] of calls) {
      const reply = await lead.api(method, path.replace('{name}', name), body);
      expect(reply, `${route} ${name}`).toMatchObject(problem(403, 'forbidden', 'team=shop'));
    }
  }
  expect((await callRaw(lead, '/k8s/default/bank/version')).status).toBe(403);
  expect([...bank.requests, ...spare.requests]).toEqual([]);
  expect(await eventsOf(rollcall)).toEqual(before);
  expect((await lead.api('GET', '/v1/clusters')).body.clusters).toHaveLength(2);
});

test('within the scope, it works as any admin does', async () => {
  const selector = 'team=shop';
  for (const [kind, body] of Object.entries({
    clusters: registration('own', ownLabels),
    silences: { cluster: 'own', until, comment: 'Ours' },
    subscriptions: { name: 'own', kind: 'webhook', url, selector },
    checks: { name: 'own', resource, selector },
    grants: { name: 'own', groups: ['a'], scope: selector },
    tokens: { name: 'own', role: 'editor' },
    syncs: sync('own', 'shop', selector),
  })) {
    const made = await lead.api('POST', `/v1/${kind}`, body);
    expect(made.status, made.body.detail).toBe(201);
    if (kind !== 'clusters')
      expect((await lead.api('DELETE', `/v1/${kind}/${made.body.id ?? 'own'}`)).body).toEqual({
        removed: true,
      });
  }
  expect((await lead.api('DELETE', '/v1/clusters/own')).body).toEqual({ removed: true });
});

test("a token's namespaces hold at the gateway, and for the syncs and checks that it makes", async () => {
  const bound = await newToken(rollcall, 'bound', 'admin', {
    gateway: 'write',
    namespaces: ['shop'],
  });
  expect((await callRaw(bound, '/k8s/default/shop/api/v1/namespaces/bank/pods')).status).toBe(403);
  const refused = problem(403, 'forbidden', 'only the namespaces shop');
  expect(await bound.api('POST', '/v1/syncs', sync('wide', 'shop', '', 'bank'))).toMatchObject(
    refused,
  );
  expect(await bound.api('POST', '/v1/checks/all/test')).toMatchObject(refused);
  for (const path of ['tokens/all', 'grants/all'])
    expect(await bound.api('DELETE', `/v1/${path}`)).toMatchObject(refused);
  await rollcall.api('POST', '/v1/syncs', {
    ...sync('out', 'bank', ''),
    target: { selector: 'join=yes', namespace: 'kube-system' },
  });
  expect(await bound.api('PATCH', '/v1/clusters/shop', { labels: { join: 'yes' } })).toMatchObject(
    refused,
  );
  const narrow = (namespaces) => bound.api('PATCH', '/v1/clusters/shop', { namespaces });
  const statuses = [];
  for (const namespaces of [['cart'], [], ['cart', 'bank'], ['cart', 'shop']])
    statuses.push((await narrow(namespaces)).status);
  expect(statuses).toEqual([200, 403, 403, 200]);
  const argo = (await bound.cli(['kubeconfig', '-o', 'argocd'])).stdout;
  expect(argo.match(/namespaces: shop\n/g)).toHaveLength(2);
});

test('only an admin changes impersonate', async () => {
  const editor = await newToken(rollcall, 'editor', 'editor');
  const refused = problem(403, 'forbidden', 'impersonate needs the role admin');
  expect(await register(editor, 'new', spare, { impersonate: true })).toMatchObject(refused);
  await lead.cli(['cluster', 'update', 'shop', '--impersonate']);
  expect(await editor.api('PATCH', '/v1/clusters/shop', { impersonate: null })).toMatchObject(
    refused,
  );
  expect(await register(editor, 'shop', shop, { impersonate: false })).toMatchObject(refused);
  expect((await register(editor, 'shop', shop)).body.impersonate).toBe(true);
  const grouped = await newToken(rollcall, 'grouped', 'admin', { kubernetesGroups: ['viewers'] });
  expect((await grouped.api('PATCH', '/v1/clusters/shop', { impersonate: false })).status).toBe(
    403,
  );
  expect(await grouped.api('PATCH', '/v1/sources/all', { namePrefix: 'x-' })).toMatchObject(
    problem(403, 'forbidden', 'Kubernetes groups'),
  );
  expect((await lead.api('PATCH', '/v1/clusters/shop', { impersonate: false })).status).toBe(200);
});

test("a prune removes only what lies in the scope, and a file cannot change another team's cluster", async () => {
  const owner = await newOrg(rollcall, 'prune');
  for (const name of ['shop-a', 'shop-b', 'bank-a'])
    await enrol(owner, name, { labels: { team: name.slice(0, 4) } });
  const { stdout } = await owner.cli([
    'token',
    'create',
    'ci',
    '--role',
    'admin',
    '--scope',
    'team=shop',
  ]);
  const apply = (input) =>
    owner.cli(['apply', '-f', '-', '--prune'], { input, env: { ROLLCALL_TOKEN: stdout.trim() } });
  for (const selector of ['team=shop', 'team=bank']) {
    const name = selector.slice(5);
    await owner.api('POST', '/v1/silences', { selector, until, comment: name });
    await owner.api('POST', '/v1/checks', { name, resource, selector });
    await owner.api('POST', '/v1/grants', { name, groups: ['a'], scope: selector });
    await owner.api('POST', '/v1/subscriptions', { name, kind: 'webhook', url, selector });
  }
  const foreign = await apply('clusters: [{ name: bank-a, labels: { team: shop } }]');
  expect(foreign.stderr).toMatch(
    /line 1: bank-a: It lies outside your scope.*\nNothing was changed/,
  );

  const pruned = await apply(
    '{ clusters: [{ name: shop-a, labels: { team: shop } }], checks: [], grants: [], subscriptions: [], silences: [] }',
  );
  expect(pruned.stdout.match(/^[-!].*/gm)).toEqual([
    '- cluster shop-b',
    '- check shop',
    '- grant shop',
    '- subscription shop',
    '- silence shop',
  ]);
});
