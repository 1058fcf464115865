import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { defer, temporaryFolder } from '../support/cleanup.ts';
import { clientOf, startRollcall } from '../support/rollcall.ts';
import { startSimulatedCluster } from '../support/simulated-cluster.ts';

let rollcall;
beforeAll(async () => {
  rollcall = await startRollcall({ roles: 'api' });
});

let orgs = 0;
/** An empty org, two clusters, and a fleet file that lists them. */
async function setUp() {
  const org = { name: `org-${++orgs}`, allowedCidrs: ['127.0.0.0/8'] };
  const { token } = (await rollcall.api('POST', '/v1/orgs', org)).body;
  const { api, cli } = clientOf(rollcall.url, token);
  const [eu, edge] = await Promise.all([startSimulatedCluster(), startSimulatedCluster()]);
  defer(() => Promise.all([eu.stop(), edge.stop()]));
  const folder = await temporaryFolder();
  await writeFile(join(folder, 'eu.yaml'), eu.kubeconfig());
  await writeFile(join(folder, 'edge.crt'), edge.ca.cert);
  const file = join(folder, 'fleet.yaml');

  return {
    eu,
    edge,
    api,
    cli,
    fleet: `clusters:
  - name: eu
    kubeconfig: { file: eu.yaml }
    default: true
    labels: { env: prod, release: 1.10, country: no }
  - name: edge
    static:
      server: ${edge.server}
      caData: { file: edge.crt }
      token: { env: EDGE_TOKEN }
    probe: { interval: 1m, failureThreshold: 5 }
`,
    async apply(content, ...flags) {
      if (content !== undefined) await writeFile(file, content);
      const env = { EDGE_TOKEN: edge.token };
      return cli(['apply', '-f', content === undefined ? `${file}.gone` : file, ...flags], { env });
    },
    clusters: async () => (await api('GET', '/v1/clusters')).body.clusters,
    /** What people did, leaving out what Rollcall noticed by itself. */
    changes: async () => (await api('GET', '/v1/events?actor=token:admin')).body.events,
  };
}

test('a fleet is registered as written, and applying it again appends no event', async () => {
  const { fleet, apply, clusters, changes, edge } = await setUp();
  expect((await apply(fleet)).stdout).toMatch(/2 created, 0 updated/);
  expect(await clusters()).toMatchObject([
    { name: 'edge', probe: { interval: '1m', failureThreshold: 5 } },
    { name: 'eu', default: true, labels: { env: 'prod', release: '1.10', country: 'no' } },
  ]);

  const before = await changes();
  edge.setNodes([{}, {}]);
  const asWindowsSavesIt = Buffer.from(
    `\uFEFF---\n${fleet}---\n`.replaceAll('\n', '\r\n'),
    'utf16le',
  );
  expect(await apply(asWindowsSavesIt, '--prune')).toEqual({
    code: 0,
    stdout: '0 created, 0 updated, 0 removed, 2 unchanged\n',
    stderr: '',
  });
  expect(await changes()).toEqual(before);
});

test('--dry-run shows the difference that a real run then makes, and no secret', async () => {
  const { fleet, apply, clusters, changes, edge } = await setUp();
  await apply(fleet);
  const before = await changes();
  edge.setToken('a-new-token');
  const edited = fleet.replace('env: prod, release: 1.10', 'env: dev').replace(/ +probe.*\n/, '');
  const difference = `~ cluster eu
    labels.env: prod -> dev
    labels.release: 1.10 -> <none>
~ cluster edge
    credential: token, generation 1 -> token, generation 2
    probe.interval: 1m -> <none>
    probe.failureThreshold: 5 -> <none>
0 created, 2 updated, 0 removed, 0 unchanged`;
  expect((await apply(edited, '--dry-run')).stdout).toBe(
    `${difference} (dry run: nothing was changed)\n`,
  );
  expect(await changes()).toEqual(before);
  expect((await apply(edited)).stdout).toBe(`${difference}\n`);
  expect((await clusters()).map(({ probe, labels }) => [probe, labels])).toEqual([
    [{}, {}],
    [{}, { env: 'dev', country: 'no' }],
  ]);
});

test('a cluster that is away holds up nothing, unless its credential is new', async () => {
  const { fleet, apply, edge, changes } = await setUp();
  await apply(fleet);
  await edge.stop();
  expect((await apply(fleet.replace('1m', '2m'))).stdout).toMatch(/1 updated, 0 removed, 1 unch/);

  const before = await changes();
  edge.setToken('a-new-token');
  const { code, stderr } = await apply(fleet.replace('prod', 'dev'));
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/line 6: edge: .*\nNothing was changed/),
  ]);
  expect(await changes()).toEqual(before);
});

test('only --prune removes, and a renamed cluster is no duplicate of its old name', async () => {
  const { fleet, apply, clusters } = await setUp();
  const names = async () => (await clusters()).map(({ name }) => name);
  await apply(fleet);
  await apply('clusters: [{name: edge}]');
  await apply('clusters: [{name: edge}]', '--prune', '--dry-run');
  const renamed = fleet.replace('name: eu', 'name: europe');
  expect((await apply(renamed)).stderr).toContain('already registered as eu');
  expect(await names()).toEqual(['edge', 'eu']);
  expect((await apply(renamed, '--prune')).stdout).toMatch(/1 created, .* 1 removed/);
  expect(await names()).toEqual(['edge', 'europe']);
});

test('an empty or unreadable file never prunes', async () => {
  const { fleet, apply, clusters } = await setUp();
  await apply(fleet);
  for (const content of [
    undefined,
    '',
    '# nothing\n---\n',
    '{}',
    'clusters:',
    'clusters: []',
    '\0\0',
  ]) {
    expect((await apply(content, '--prune')).code).toBe(1);
  }
  expect(await clusters()).toHaveLength(2);
});

test('an entry with no credential manages settings, and keeps a namespace bound', async () => {
  const { apply, api, eu, clusters } = await setUp();
  const fields = { namespaces: ['shop'], credentialExpires: '2099-01-01T00:00:00.000Z' };
  await api('POST', '/v1/clusters', {
    name: 'eu',
    kubeconfig: eu.kubeconfig(),
    labels: { old: 'x' },
    ...fields,
  });
  expect((await apply('clusters: [{name: eu}]')).stderr).toContain(
    'bounded to the namespaces shop',
  );

  const fleet =
    'x-all: &all {labels: {new: y}}\nclusters: [{<<: *all, name: eu, namespaces: [shop]}]';
  await apply(fleet);
  const [cluster] = await clusters();
  expect(cluster).toMatchObject({ ...fields, credential: { generation: 1 } });
  expect(cluster.labels).toEqual({ new: 'y' });
  expect((await apply(fleet)).stdout).toContain('1 unchanged');
});

test.each([
  ['  - name: Bad_Name', /line 12: clusters\[2\].name: must be a DNS label/],
  ['  - name: x\n    lables: {}', /line 13: .*"lables"/],
  ['  - labels: {}', /line 12: .*name: is missing/],
  ['  - name: eu', /line 12: eu is listed twice/],
  ['  - name: x\n    name: y', /line 13: this key is given twice/],
  ['  - name: x\n    default: true', /line 13: eu is the default already/],
  ['  - name: x\n    labels: *nothing', /line 13: this alias has no anchor/],
  ['  - name: x\n    static:\n      server: x\n      token: hunter2', /line 15: .*by reference/],
  ['  - name: x\n    kubeconfig: { env: UNSET }', /line 13: The variable UNSET is unset/],
  ['  - name: x\n    kubeconfig: { file: gone }', /line 13: Cannot read .*gone/],
  ['  - name: x\n    kubeconfig: { file: eu.yaml }', /line 12: x: It is the same cluster as eu/],
  ['  - name: x\n    context: y', /line 13: .*only with kubeconfig/],
  ['  - name: x', /line 12: x: It is not registered/],
  ['  - name: x\n\ttoken: hunter2', /line 13: this is not YAML/],
  ['---\nclusters: []', /line 12: a second YAML document/],
])(
  'a fault at the end names its line, and nothing before it is applied: %j',
  async (ending, message) => {
    const { fleet, apply, clusters } = await setUp();
    const result = await apply(`${fleet}${ending}\n`);
    expect(result).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
    expect(result.stderr).not.toContain('hunter2');
    expect(await clusters()).toEqual([]);
  },
);

test('--exit-code tells drift from agreement and from failure', async () => {
  const { fleet, apply, api } = await setUp();
  const check = async (text = fleet) => (await apply(text, '--dry-run', '--exit-code')).code;
  expect(await check()).toBe(2);
  await apply(fleet);
  expect(await check()).toBe(0);
  await api('PATCH', '/v1/clusters/eu', { labels: { env: 'dev' } });
  expect([await check(), await check('clusters: 5')]).toEqual([2, 1]);
});

test('--keep-going applies the good entries beside a silent new cluster, and prunes nothing', async () => {
  const { fleet, apply, clusters, edge, api } = await setUp();
  await api('POST', '/v1/clusters', { name: 'old', agent: true });
  await edge.stop();
  const { code, stdout } = await apply(fleet, '--keep-going', '--prune');
  expect(stdout).toMatch(
    /^\+ cluster eu.*^! cluster edge was not created.*^! cluster old was not removed/ms,
  );
  expect(code).toBe(1);
  expect(await clusters()).toMatchObject([{ name: 'eu' }, { name: 'old' }]);
});

const bridges = `sources:
  - { name: argo, kind: ArgoCD, cluster: eu, namespace: argocd, impersonate: true, labels: { a: 1.10 }, namePrefix: eu- }
syncs:
  - name: maps
    resource: { apiVersion: v1, kind: ConfigMap }
    source: { cluster: eu, namespace: shop, labelSelector: a=b }
    target: { selector: '' }
`;

test('sources and syncs are created with their hub, changed in place, and pruned', async () => {
  const { fleet, apply, api } = await setUp();
  const stored = async () => [
    (await api('GET', '/v1/sources/argo')).body,
    (await api('GET', '/v1/syncs/maps')).body,
  ];
  expect((await apply(fleet + bridges)).stdout).toMatch(/4 created/);
  const [source, sync] = await stored();
  expect(source).toMatchObject({ labels: { a: '1.10' }, impersonate: true });

  const changed = bridges
    .replace('a: 1.10 }, namePrefix: eu-', 'b: c }')
    .replace(', labelSelector: a=b', '');
  expect((await apply(fleet + changed)).stdout).toMatch(
    /namePrefix: eu- -> <none>.*0 created, 2 updated/s,
  );
  const after = await stored();
  expect(after).toMatchObject([{ uid: source.uid }, { uid: sync.uid }]);
  expect([after[0].labels, after[0].namePrefix, after[1].source]).toEqual([
    { b: 'c' },
    undefined,
    { cluster: 'eu', namespace: 'shop' },
  ]);
  expect((await apply(fleet + changed)).stdout).toMatch(/^0 created, 0 updated/);

  expect((await apply(changed.replace('ArgoCD', 'ClusterAPI'))).stderr).toMatch(
    /line 2: argo: It is of the kind ArgoCD/,
  );
  expect((await apply(changed.replace('cluster: eu', 'cluster: typo'))).stderr).toMatch(
    /line 2: argo: .*typo/,
  );
  expect((await apply('sources: []\nsyncs: []', '--prune')).stdout).toMatch(/2 removed/);
});

test('an export holds no secret, and applying it changes nothing', async () => {
  const { fleet, apply, api, cli, eu, edge, changes } = await setUp();
  const rest = `checks:
  - { name: web, resource: { apiVersion: apps/v1, kind: Deployment, name: web }, healthy: "object.a == 'x'" }
grants:
  - { name: shop, groups: ['null', '1.10'], gateway: write, scope: env=prod, expires: 2999-01-01 }
subscriptions:
  - { name: hook, kind: webhook, url: 'http://127.0.0.1:9/hidden', headers: { x-key: hidden }, for: 5m }
  - { name: pager, kind: pagerduty, url: 'http://127.0.0.1:9', routingKey: { env: EDGE_TOKEN }, groupBy: env }
silences:
  - { cluster: eu, until: 2999-01-01, comment: 'now: #1' }
  - { selector: a=b, from: 2998-01-01, until: 2999-01-01, comment: later }
`;
  expect((await apply(fleet + bridges + rest)).stdout).toMatch(/10 created/);
  const annotations = { odd: ' two\nlines\t\x1b[31m\u202e\x85 \\u0041 ', empty: '', nothing: '~' };
  expect(
    (await api('PATCH', '/v1/clusters/edge', { annotations, namespaces: ['shop'], ttl: '30d' }))
      .status,
  ).toBe(200);
  await api('POST', '/v1/clusters', { name: 'far', agent: true, impersonate: true });
  const before = await changes();

  for (const format of ['yaml', 'json']) {
    const { stdout } = await cli(['export', '-o', format]);
    for (const secret of [eu.token, edge.token, 'hidden', '\x1b', '\u202e'])
      expect(stdout).not.toContain(secret);
    expect(
      await cli(['apply', '-f', '-', '--prune', '--exit-code'], { input: stdout }),
    ).toMatchObject({
      code: 0,
      stdout: '0 created, 0 updated, 0 removed, 11 unchanged\n',
    });
  }
  expect(await changes()).toEqual(before);

  const { token } = (
    await api('POST', '/v1/tokens', { name: 'team', role: 'editor', scope: 'env=prod' })
  ).body;
  const team = clientOf(rollcall.url, token);
  const partial = await team.cli(['export']);
  expect(
    await team.cli(['apply', '-f', '-', '--dry-run', '--exit-code'], { input: partial.stdout }),
  ).toMatchObject({ code: 0, stderr: '' });
  expect(partial.stderr).toMatch(/Left out.*grants/);
  expect(partial.stdout).not.toContain('grants');
});
