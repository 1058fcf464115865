import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, beforeAll, expect, test } from 'vitest';
import { defer, temporaryFolder } from '../support/cleanup.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { freePort } from '../support/processes.ts';
import { startProxy } from '../support/proxy.ts';
import { startRollcall } from '../support/rollcall.ts';

const KINDS = 'serviceaccounts,secrets,roles,rolebindings,clusterroles,clusterrolebindings';
const MADE = [KINDS, '--all-namespaces', '-l', 'app.kubernetes.io/managed-by=rollcall'];

// Like a cloud's plugin, it needs its arguments, its variables and KUBERNETES_EXEC_INFO.
const PLUGIN = `#!${process.execPath}
const { apiVersion } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
require('node:fs').appendFileSync(__dirname + '/runs', 'run\\n');
if (process.argv[2] !== 'get-token') {
  console.error('Your session has expired.');
  process.exit(3);
}
console.log(JSON.stringify({ apiVersion, kind: 'ExecCredential', status: JSON.parse(process.env.STATUS) }));
`;

let kubernetes, rollcall;
beforeAll(async () => {
  [kubernetes, rollcall] = await Promise.all([
    startKubernetes({ controllerManager: true }),
    startRollcall(),
  ]);
  await kubernetes.createNodes([{ nvidiaGpu: '2' }, {}]);
});

afterEach(async () => {
  await kubernetes.kubectl(['delete', ...MADE]);
  for (const name of ['real', 'other']) await rollcall.api('DELETE', `/v1/clusters/${name}`);
});

/** A laptop whose kubeconfig signs in through a plugin that lies beside it. */
async function laptop({
  status = { token: kubernetes.tokens.admin },
  args = ['get-token'],
  env = {},
  edit = (kubeconfig) => kubeconfig,
} = {}) {
  const folder = await temporaryFolder();
  await writeFile(join(folder, 'plugin.cjs'), PLUGIN, { mode: 0o700 });
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: './plugin.cjs',
    interactiveMode: 'Never',
    args,
    env: [{ name: 'STATUS', value: JSON.stringify(status) }],
  };
  const KUBECONFIG = join(folder, 'config');
  await writeFile(KUBECONFIG, edit(kubernetes.kubeconfig({ exec })));
  return {
    add: (...flags) =>
      rollcall.cli(['cluster', 'add', '--service-account', ...flags], {
        env: { KUBECONFIG, ...env },
      }),
    pluginRuns: () => readFile(join(folder, 'runs'), 'utf8'),
  };
}

const made = async () => JSON.parse(await kubernetes.kubectl(['get', ...MADE, '-o', 'json'])).items;
const secrets = async () => (await made()).filter(({ kind }) => kind === 'Secret');
const registered = async (name = 'real') =>
  (await rollcall.api('GET', `/v1/clusters/${name}`)).body;
const isConnected = async (name = 'real') =>
  (await rollcall.api('GET', `/v1/clusters/${name}/status`)).body.connected;

const isValid = async (token) => {
  const path = '/apis/authentication.k8s.io/v1/tokenreviews';
  return Boolean((await kubernetes.api('POST', path, { spec: { token } })).status.authenticated);
};

async function may(verb, resource, more = {}) {
  const { status } = await kubernetes.api(
    'POST',
    '/apis/authorization.k8s.io/v1/subjectaccessreviews',
    {
      spec: {
        user: 'system:serviceaccount:kube-system:rollcall',
        resourceAttributes: { verb, resource, ...more },
      },
    },
  );
  return status.allowed;
}

const mayRenew = (name) =>
  may('create', 'serviceaccounts', { subresource: 'token', namespace: 'kube-system', name });

test('an exec kubeconfig is used once, for an account that can read only the inventory', async () => {
  const { add, pluginRuns } = await laptop();
  expect(await add()).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Registered real/) });
  expect(await pluginRuns()).toBe('run\n');
  expect(await registered()).toMatchObject({
    nodes: 2,
    nvidiaGpu: 2,
    ingressClasses: [],
    identity: expect.any(String),
    credential: { kind: 'token', expires: null },
  });
  const rights = [may('list', 'secrets'), may('list', 'pods'), may('delete', 'nodes')];
  expect(await Promise.all([...rights, mayRenew('rollcall')])).not.toContain(true);
});

test.each([[[]], [['--renew']]])('a second run changes nothing, with flags %j', async (flags) => {
  const { add } = await laptop();
  const state = async () => [await made(), (await rollcall.api('GET', '/v1/audit/head')).body.hash];
  await add(...flags, '-l', 'env=prod');
  const before = await state();
  expect((await add(...flags, '-l', 'env=prod')).stdout).toMatch(/^Nothing changed/);
  expect(await state()).toEqual(before);

  expect((await add('-l', 'tier=gold')).stdout).toMatch(/^Updated/);
  const { labels, renew, credential } = await registered();
  expect([labels, renew, credential.generation]).toEqual([{ tier: 'gold' }, flags.length > 0, 1]);
});

test("--rotate revokes the old token, and no other registration's", async () => {
  const { add } = await laptop();
  await add('-n', 'one');
  const [old] = await secrets();
  await add('other', '-n', 'two');
  expect((await add('--rotate')).stdout).toMatch(/^Rotated/);
  await expect.poll(() => isValid(atob(old.data.token))).toBe(false);
  expect([await isConnected(), await isConnected('other')]).toEqual([true, true]);
  expect(await secrets()).toHaveLength(2);
});

test('--renew may request tokens for its own account only, and its Secret revokes them', async () => {
  const { add } = await laptop();
  await add();
  expect((await add('--renew')).stdout).toMatch(/^Rotated/);
  expect(await registered()).toMatchObject({
    renew: true,
    credential: { expires: expect.any(String) },
  });
  expect([await mayRenew('rollcall'), await mayRenew('default')]).toEqual([true, false]);

  const [anchor, ...others] = await secrets();
  expect([anchor.type, others]).toEqual(['Opaque', []]);
  await kubernetes.kubectl(['delete', 'secret', '-n', 'kube-system', anchor.metadata.name]);
  await expect.poll(isConnected).toBe(false);
  expect((await add()).stdout).toMatch(/^Rotated/);
  expect(await isConnected()).toBe(true);
});

test('--cluster-role grants a role that exists, and refuses one that does not', async () => {
  const { cert, key } = await kubernetes.certificateUser('me', ['system:masters']).then((user) => ({
    cert: atob(user['client-certificate-data']),
    key: atob(user['client-key-data']),
  }));
  const { add } = await laptop({ status: { clientCertificateData: cert, clientKeyData: key } });
  expect((await add('--cluster-role', 'veiw')).stderr).toContain('no ClusterRole veiw');
  expect(await made()).toEqual([]);
  expect((await add('--cluster-role', 'system:aggregate-to-view')).code).toBe(0);
  expect(await may('list', 'pods')).toBe(true);
});

test('a failed registration removes what it created, and only that', async () => {
  const { add } = await laptop();
  const away = ['--server', `https://127.0.0.1:${await freePort()}`];
  expect(await add(...away, '--renew')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is removed'),
  });
  expect(await made()).toEqual([]);

  await add();
  const before = await made();
  expect((await add(...away, '--rotate', '--cluster-role', 'view')).code).toBe(1);
  expect(await made()).toEqual(before);
  expect(await isConnected()).toBe(true);
});

test("someone else's account of the same name is not taken over", async () => {
  const account = ['serviceaccount', 'rollcall', '-n', 'kube-system'];
  await kubernetes.kubectl(['create', ...account]);
  expect((await (await laptop()).add()).stderr).toContain('was not made by Rollcall');
  expect(await made()).toEqual([]);
  await kubernetes.kubectl(['delete', ...account]);
});

test('a plugin that fails, or a user who lacks the rights, is told why', async () => {
  const expired = await (await laptop({ args: [] })).add();
  expect(expired.stderr).toMatch(/Your session has expired.\n.*ended with 3/);
  const powerless = await (await laptop({ status: { token: kubernetes.tokens.noRbac } })).add();
  expect(powerless.stderr).toMatch(/^Cannot list Secrets .*User "nobody" cannot list/);
  expect([expired.code, powerless.code]).toEqual([1, 1]);
});

test.each([[[]], [['--renew']]])(
  'a second run reports a new role and counts again, with flags %j',
  async (flags) => {
    const { add } = await laptop();
    await add(...flags);
    await kubernetes.api('POST', '/api/v1/nodes', { metadata: { name: 'late' } });
    defer(() => kubernetes.api('DELETE', '/api/v1/nodes/late'));
    expect(await add(...flags, '--cluster-role', 'cluster-admin')).toMatchObject({
      stdout: expect.stringMatching(/^Updated real: .* 3 nodes/),
      stderr: expect.stringContaining(
        'Created in the cluster: ClusterRoleBinding rollcall:cluster-admin.',
      ),
    });
    expect((await registered()).credential.generation).toBe(1);
  },
);

test('--all-contexts lists what it created too', async () => {
  const { add } = await laptop();
  await add('--renew');
  expect((await add('--all-contexts', '--cluster-role', 'view')).stdout).toMatch(
    /updated .*Created in the cluster: ClusterRoleBinding rollcall:view\./,
  );
});

test('--renew registers a new token when the stored one is for a deleted account', async () => {
  const { add } = await laptop();
  await add('--renew');
  await kubernetes.kubectl(['delete', 'serviceaccount', 'rollcall', '-n', 'kube-system']);
  expect((await add()).stdout).toMatch(/^Rotated/);
});

test('--renew does not take another server under the name for its own', async () => {
  const { add } = await laptop();
  await add('--renew');
  const token = await kubernetes.kubectl(['create', 'token', 'rollcall', '-n', 'kube-system']);
  const kubeconfig = kubernetes.kubeconfig({ token: token.trim() });
  const server = kubernetes.server.replace('127.0.0.1', 'localhost');
  const moved = { name: 'real', kubeconfig, server };
  expect((await rollcall.api('POST', '/v1/clusters', moved)).body).toMatchObject({ renew: true });
  expect((await add()).stdout).toMatch(/^Rotated/);
  expect((await registered()).endpoint).toBe(kubernetes.server);
});

test.each([[[]], [['--renew', '--account-namespace', 'default']]])(
  'a fleet entry with no credential is renamed by the documented steps, with flags %j',
  async (flags) => {
    const { add } = await laptop();
    await add(...flags);
    expect(await add('other', ...flags, '--force')).toMatchObject({ code: 0 });
    const input = 'clusters: [{ name: other }]';
    const { stdout } = await rollcall.cli(['apply', '-f', '-', '--prune'], { input });
    expect(stdout).toContain('1 removed');
    const old = 'rollcall/org=default,rollcall/cluster=real';
    await kubernetes.kubectl(['delete', 'secrets', '--all-namespaces', '-l', old]);
    expect(await secrets()).toMatchObject([
      { metadata: { labels: { 'rollcall/cluster': 'other' } } },
    ]);
    expect(await registered('other')).toMatchObject({ renew: flags.includes('--renew') });
    expect(await isConnected('other')).toBe(true);
  },
);

const secretNamespaces = async () => (await secrets()).map(({ metadata }) => metadata.namespace);

test('--account-namespace writes nothing to kube-system, and later runs find the account', async () => {
  const { add } = await laptop();
  const flags = ['--account-namespace', 'ops', '--renew'];
  expect((await add(...flags)).stderr).toContain('kubectl create namespace ops');
  await kubernetes.kubectl(['create', 'namespace', 'ops']);
  expect((await add(...flags)).stdout).toMatch(/^Registered real: .* 2 nodes/);
  const [old] = await secrets();

  expect((await add()).stdout).toMatch(/^Nothing changed/);
  expect((await add('--rotate')).stdout).toMatch(/^Rotated/);
  const objects = (await made()).map(({ metadata }) => metadata);
  expect(new Set(objects.flatMap(({ namespace }) => namespace ?? []))).toEqual(new Set(['ops']));
  expect(objects.map(({ name }) => name)).not.toContain(old.metadata.name);
  expect(await isConnected()).toBe(true);
});

test('an account that moves to another namespace has its old token revoked', async () => {
  const { add } = await laptop();
  await add();
  const [old] = await secrets();
  expect((await add('--account-namespace', 'default')).stdout).toMatch(/^Rotated .* 2 nodes/);
  expect(await secretNamespaces()).toEqual(['default']);
  await expect.poll(() => isValid(atob(old.data.token))).toBe(false);
});

test('a labelled Secret in a namespace that nobody chose does not attract the account', async () => {
  const labels = {
    'app.kubernetes.io/managed-by': 'rollcall',
    'rollcall/org': 'default',
    'rollcall/cluster': 'real',
  };
  await kubernetes.api('POST', '/api/v1/namespaces/default/secrets', {
    metadata: { name: 'stray', labels },
  });
  await (await laptop()).add();
  expect(await secretNamespaces()).toEqual(['default', 'kube-system']);
});

test("HTTPS_PROXY carries this machine's requests, and is not sent to the registry", async () => {
  const proxy = await startProxy({ login: { user: 'me', password: 'p@ss' } });
  defer(proxy.stop);
  // Loopback addresses bypass a proxy, so the server goes by a name that only the proxy resolves.
  const named = kubernetes.server.replace('127.0.0.1', 'api.localhost');
  const edit = (text) =>
    text.replace(/( +)server: .*/, `$1server: ${named}\n$1tls-server-name: localhost`);
  const add = async (HTTPS_PROXY) => {
    const env = { HTTPS_PROXY, NO_PROXY: '', no_proxy: '' };
    return (await laptop({ edit, env })).add('--server', kubernetes.server);
  };

  const { stderr } = await add(proxy.url.replace('p%40ss', 'hunter2'));
  expect(stderr).toMatch(new RegExp(`through 127.0.0.1:${proxy.port} .*407`));
  expect(stderr).not.toContain('hunter2');

  expect(await add(proxy.url)).toMatchObject({ code: 0 });
  expect(new Set(proxy.targets)).toEqual(new Set([new URL(named).host]));
  await proxy.stop();
  expect(await isConnected()).toBe(true);
});
