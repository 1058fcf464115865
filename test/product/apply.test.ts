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
