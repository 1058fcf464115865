import { readFile, writeFile } from 'node:fs/promises';
import { beforeAll, expect, test } from 'vitest';
import { awsSettings, simulateEks } from '../support/aws.ts';
import { defer } from '../support/cleanup.ts';
import { installOpenCrd } from '../support/cluster-profiles.ts';
import { enrol, eventsOf, moreRounds, roundsOf, simulate } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { quickRounds, startBackend } from '../support/modes.ts';
import { createProvider } from '../support/providers.ts';
import { startProxy } from '../support/proxy.ts';
import { startRollcall } from '../support/rollcall.ts';
import { allEvents, register } from './steps.ts';

const ARGO = { 'argocd.argoproj.io/secret-type': 'cluster' };
let hub, rollcall, plugin;

beforeAll(async () => {
  const { env } = await startBackend('PostgreSQL');
  plugin = await createProvider();
  const aws = await awsSettings();
  const files = [aws, plugin.env].map((each) => readFile(each.ROLLCALL_PROVIDER_FILE, 'utf8'));
  const providers = (await Promise.all(files)).flatMap((text) => JSON.parse(text).providers);
  await writeFile(aws.ROLLCALL_PROVIDER_FILE, JSON.stringify({ providers }));
  [hub, rollcall] = await Promise.all([
    startKubernetes(),
    startRollcall({ env: { ...env, ...aws, ...quickRounds } }),
  ]);
  await installOpenCrd(hub, 'cluster.x-k8s.io', 'Cluster', { name: 'v1beta2' });
  await register(rollcall, 'hub', hub.kubeconfig());
});

const clusterOf = async (name) => (await rollcall.api('GET', `/v1/clusters/${name}`)).body;
const cluster = (name) => expect.poll(() => clusterOf(name));

/** A namespace of the hub, and the source of the same name that may follow it. */
async function namespace(name, ...flags) {
  await hub.kubectl(['create', 'namespace', name]);
  defer(() => rollcall.api('DELETE', `/v1/sources/${name}?prune=true`));
  const secrets = `/api/v1/namespaces/${name}/secrets`;
  const status = async () => (await rollcall.api('GET', `/v1/sources/${name}`)).body.status;
  const add = (secret, labels, stringData) =>
    hub.api('POST', secrets, { metadata: { name: secret, labels }, stringData });
  return {
    add,
    addArgo: (secret, { server, caData, token }, { config, labels, ...data } = {}) =>
      add(
        secret,
        { ...ARGO, ...labels },
        {
          name: secret,
          server,
          config: JSON.stringify({
            bearerToken: token,
            tlsClientConfig: { insecure: false, caData },
            ...config,
          }),
          ...data,
        },
      ),
    patch: (secret, body) => hub.api('PATCH', `${secrets}/${secret}`, body),
    remove: (secret) => hub.api('DELETE', `${secrets}/${secret}`),
    create: (...more) =>
      rollcall.cli(['source', 'create', name, '--cluster', 'hub', '-n', name, ...flags, ...more]),
    status: () => expect.poll(status),
    problems: async () =>
      Object.fromEntries(
        (await status()).problems.map((one) => [one.object, `${one.state}: ${one.message}`]),
      ),
  };
}

test("Argo CD's Secrets are shown in a dry run, imported, and followed, and a restart adds no event", async () => {
  const argo = await namespace('argocd', '--kind', 'ArgoCD', '--label', 'from=argo');
  const [plain, certified, proxied, unnamed, aws, exec] = await Promise.all([
    ...[1, 2, 3, 4].map(() => simulate()),
    simulateEks(),
    simulate(),
  ]);
  const proxy = await startProxy();
  const { cert, key } = await certified.ca.issue({ commonName: 'argo' });
  const tlsClientConfig = { caData: certified.caData, certData: btoa(cert), keyData: btoa(key) };
  await plugin.give(exec.token);
  await argo.addArgo('plain', plain, { labels: { env: 'prod' }, namespaces: 'shop, web' });
  await argo.addArgo('certified', certified, {
    name: 'https://api.example.com:6443',
    config: { bearerToken: '', tlsClientConfig },
  });
  await argo.addArgo('proxied', proxied, { config: { proxyUrl: proxy.url } });
  await argo.addArgo('cluster-10.0.0.1-123', unnamed, { name: undefined });
  await argo.addArgo('aws', aws, {
    name: 'arn:aws:eks:eu-west-1:111122223333:cluster/Pay_EU',
    config: { bearerToken: undefined, awsAuthConfig: { clusterName: 'Pay_EU' } },
  });
  await argo.addArgo('exec', exec, {
    config: { bearerToken: undefined, execProviderConfig: { command: '/opt/bin/cloud' } },
  });
  await argo.add('in-cluster', ARGO, {
    name: 'in-cluster',
    server: 'https://kubernetes.default.svc',
  });

  const { stdout } = await argo.create('--dry-run');
  expect(stdout).toMatch(
    /^import +plain +plain +https:\S+ +env=prod,from=argo; bounded to shop,web$/m,
  );
  expect(stdout).toMatch(/^skip .*in-cluster .*the hub itself/m);
  expect(stdout).toMatch(/^6 to import, 1 skipped \(dry run/m);
  expect(plain.requests).toEqual([]);
  expect((await rollcall.api('GET', '/v1/sources')).body.sources).toEqual([]);

  await argo.create();
  await argo.status().toMatchObject({ state: 'ok', imported: 6, problems: [{ state: 'skipped' }] });
  const { clusters } = (await rollcall.api('GET', '/v1/clusters?selector=from=argo')).body;
  expect(
    Object.fromEntries(clusters.map(({ name, credential }) => [name, credential.kind])),
  ).toEqual({
    'api-example-com-6443': 'certificate',
    'cluster-10-0-0-1-123': 'token',
    exec: 'provider',
    'pay-eu': 'provider',
    plain: 'token',
    proxied: 'token',
  });
  expect(await clusterOf('plain')).toMatchObject({ namespaces: ['shop', 'web'] });
  expect(proxy.targets).toContain(new URL(proxied.server).host);

  await argo.patch('plain', {
    metadata: { labels: { env: 'dev' } },
    stringData: { namespaces: 'shop' },
  });
  await cluster('plain').toMatchObject({
    namespaces: ['shop'],
    labels: { env: 'dev' },
    credential: { generation: 1 },
  });
  await argo.remove('proxied');
  await cluster('proxied').toMatchObject({ code: 'not_found' });

  const written = await rollcall.cli(['kubeconfig', '-o', 'argocd']);
  await hub.kubectl(['apply', '-n', 'argocd', '-f', '-'], { input: written.stdout });
  await expect
    .poll(argo.problems)
    .toMatchObject({ 'rollcall.default.plain': expect.stringMatching(/^skipped.*own gateway/) });
  await argo.status().toMatchObject({ state: 'ok', imported: 5 });

  const changes = () => allEvents(rollcall, 'actor=system:bridge');
  const before = await changes();
  await rollcall.restart();
  await argo.patch('in-cluster', { metadata: { labels: { [Object.keys(ARGO)[0]]: null } } });
  await expect.poll(argo.problems).not.toHaveProperty('in-cluster');
  await argo.status().toMatchObject({ state: 'ok', imported: 5 });
  expect(await changes()).toEqual(before);
});

test('each bad entry says why it was left out, hides no other, and takes nothing over', async () => {
  const argo = await namespace('mixed', '--kind', 'ArgoCD');
  const [good, rival, dead, mine] = [
    await simulate(),
    await simulate(),
    await simulate(),
    await enrol(rollcall, 'mine'),
  ];
  await dead.stop();
  await argo.addArgo('a-good', good, { name: 'good' });
  await argo.addArgo('b-rival', rival, { name: 'Good' });
  await argo.addArgo('dead', dead);
  await argo.addArgo('mine', rival);
  await argo.addArgo('alias', mine);
  await argo.addArgo('shell', rival, {
    config: { execProviderConfig: { command: 'sh', args: ['-c', 'hidden'] } },
  });
  await argo.addArgo('insecure', rival, { config: { tlsClientConfig: { insecure: true } } });
  await argo.add('torn', ARGO, { server: rival.server, config: '{"bearerToken": "hidden' });
  await argo.create();

  await expect.poll(argo.problems).toEqual({
    alias: expect.stringMatching(/^skipped: .*already registered as mine\.$/),
    'b-rival': expect.stringMatching(/^failed: It wants the name good, as a-good does/),
    dead: expect.stringMatching(/^failed: .*ConnectionRefused/),
    insecure: expect.stringMatching(/^failed: .*insecure/),
    mine: expect.stringMatching(/^failed: A cluster named mine exists/),
    shell: expect.stringMatching(
      /^failed: .*"sh", which Rollcall never runs.*ROLLCALL_PROVIDER_FILE/,
    ),
    torn: expect.stringMatching(/^failed: .*not a JSON object/),
  });
  await argo.status().toMatchObject({ state: 'failing', reason: 'ImportFailed', imported: 1 });
  expect(await clusterOf('good')).toMatchObject({ endpoint: good.server });
  expect(await clusterOf('mine')).toMatchObject({ endpoint: mine.server, source: null });
  expect(rival.requests).toEqual([]);
  expect(JSON.stringify(await argo.problems()) + rollcall.output()).not.toContain('hidden');

  await dead.start();
  await cluster('dead').toMatchObject({ source: 'mixed' });
});

test('a Cluster API cluster is waited for while it is built, and its rewritten token fails no round', async () => {
  const capi = await namespace('capi', '--kind', 'ClusterAPI');
  const objects = '/apis/cluster.x-k8s.io/v1beta2/namespaces/capi/clusters';
  const initialized = (status) => ({ conditions: [{ type: 'ControlPlaneInitialized', status }] });
  const workload = await simulate({ nodes: [{ ready: false }] });
  const labels = { 'cluster.x-k8s.io/cluster-name': 'edge' };
  await hub.api('POST', objects, {
    apiVersion: 'cluster.x-k8s.io/v1beta2',
    kind: 'Cluster',
    metadata: { name: 'edge', labels: { env: 'prod' } },
    status: initialized('False'),
  });
  await capi.add('edge-kubeconfig', labels, { value: workload.kubeconfig() });
  await capi.add('edge-user-kubeconfig', labels, { value: 'not this one' });
  await capi.add('edge-ca', labels, { 'tls.key': 'nor this' });
  await capi.create();
  const waitsFor = (text) =>
    capi.status().toMatchObject({
      state: 'ok',
      imported: 0,
      problems: [{ state: 'waiting', message: expect.stringMatching(text) }],
    });
  await waitsFor(/control plane/);
  await workload.stop();
  await hub.api('PATCH', `${objects}/edge`, { status: initialized('True') });
  await waitsFor(/ConnectionRefused/);
  await workload.start();
  await waitsFor(/NodesNotReady/);
  workload.setNodes([{}]);
  await cluster('edge').toMatchObject({ source: 'capi', labels: { env: 'prod' } });

  // As on EKS, each token lasts 15 minutes, and the one before it is still accepted.
  const part = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  workload.setFault(({ headers }) => (workload.setToken(headers.authorization?.slice(7)), false));
  for (const generation of [2, 3]) {
    const token = [{ alg: 'none' }, { exp: Math.round(Date.now() / 1000) + 900 }, generation]
      .map(part)
      .join('.');
    const value = workload.kubeconfig().replace(/token: .*/, `token: ${token}`);
    await capi.patch('edge-kubeconfig', { stringData: { value } });
    await cluster('edge').toMatchObject({
      credential: { generation, expires: expect.any(String) },
    });
    await moreRounds(rollcall, 'edge');
    expect(workload.requests.at(-1).authorization).toBe(`Bearer ${token}`);
  }
  expect(new Set((await roundsOf(rollcall, 'edge')).map(({ reason }) => reason))).toEqual(
    new Set(['Healthy']),
  );
  const transitions = await eventsOf(rollcall, 'cluster=edge&type=ClusterConditionChanged');
  expect(transitions.filter(({ data }) => data.status === 'False')).toEqual([]);

  await hub.api('PATCH', `${objects}/edge`, { status: { phase: 'Deleting' } });
  await cluster('edge').toMatchObject({ code: 'not_found' });
});

test('any Secret that holds a kubeconfig is imported, however its text was saved', async () => {
  const flux = await namespace(
    'flux',
    '--kind',
    'Kubeconfig',
    '-l',
    'type=cluster',
    '--key',
    'admin.conf',
  );
  const [one, two] = [await simulate(), await simulate()];
  const labels = { type: 'cluster' };
  await flux.add('one-admin-kubeconfig', labels, { 'admin.conf': one.kubeconfig() });
  await flux.add('keyless', labels, { value: two.kubeconfig() });
  await flux.add('unlabelled', {}, { 'admin.conf': two.kubeconfig() });
  await flux.create('--name-prefix', 'eu-');
  await expect
    .poll(flux.problems)
    .toEqual({ keyless: expect.stringMatching(/no key admin\.conf/) });
  await cluster('eu-one').toMatchObject({ endpoint: one.server });

  const windows = Buffer.from(`\ufeff${two.kubeconfig().replaceAll('\n', '\r\n')}`, 'utf16le');
  await flux.patch('keyless', { data: { 'admin.conf': windows.toString('base64') } });
  await cluster('eu-keyless').toMatchObject({ endpoint: two.server });
  await flux.status().toMatchObject({ state: 'ok', imported: 2 });
});

test('a dry run that may not list the Secrets says so, and fails', async () => {
  await register(rollcall, 'blind', hub.kubeconfig({ token: hub.tokens.noRbac }), { force: true });
  const flags = ['--kind', 'ArgoCD', '--cluster', 'blind', '-n', 'argocd', '--dry-run'];
  expect(await rollcall.cli(['source', 'create', 'blind', ...flags])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/The list failed.*forbidden/i),
  });
});

test("Argo CD's looser spellings are read as Argo CD reads them", async () => {
  const argo = await namespace('shapes', '--kind', 'ArgoCD', '--name-prefix', 'eu-');
  const [one, two, three] = [await simulate(), await simulate(), await simulate()];
  await argo.addArgo('a', one, {
    name: 'aws/prod/a',
    config: { bearerToken: undefined, BearerToken: one.token },
  });
  await argo.addArgo('b', two, { name: 'aws/prod/b' });
  await argo.addArgo('c', three, { name: `https://${'a'.repeat(59)}.example.com` });
  const roleArn = 'arn:aws:iam::111122223333:role/admin';
  await argo.addArgo('role', one, { config: { awsAuthConfig: { clusterName: 'x', roleArn } } });
  await argo.addArgo('echo', one, { config: { execProviderConfig: { command: 'echo a/hidden' } } });
  await argo.add('hub', ARGO, { server: 'https://kubernetes.default.svc?__scope=a' });
  const { plan } = JSON.parse((await argo.create('--dry-run', '-o', 'json')).stdout);
  expect(Object.fromEntries(plan.map((row) => [row.object, row.message || row.cluster]))).toEqual({
    a: 'eu-aws-prod-a',
    b: 'eu-aws-prod-b',
    c: `eu-${'a'.repeat(59)}`,
    role: expect.stringContaining(`may not assume ${roleArn}`),
    echo: expect.stringContaining('the command "echo"'),
    hub: expect.stringContaining('the hub itself'),
  });
});

test("a source's clusters impersonate from their first event, under a new name too", async () => {
  const argo = await namespace('careful', '--kind', 'ArgoCD', '--impersonate');
  await argo.addArgo('first', await simulate());
  await argo.create();
  await cluster('first').toMatchObject({ impersonate: true });
  await argo.patch('first', { stringData: { name: 'second' } });
  await cluster('second').toMatchObject({ impersonate: true });
  expect(await eventsOf(rollcall, 'cluster=second&type=ClusterRegistered')).toMatchObject([
    { data: { impersonate: true } },
  ]);
});

test('a hub that hides its Cluster objects costs no cluster and no label', async () => {
  const capi = await namespace('hiding');
  const user = await hub.certificateUser('importer');
  await register(rollcall, 'limited', hub.kubeconfig(user), { force: true });
  const grant = async (name, verbs, resource) => {
    await hub.kubectl([
      '-n',
      'hiding',
      'create',
      'role',
      name,
      '--verb',
      verbs,
      '--resource',
      resource,
    ]);
    await hub.kubectl([
      '-n',
      'hiding',
      'create',
      'rolebinding',
      name,
      '--role',
      name,
      '--user',
      'importer',
    ]);
  };
  const flags = ['--kind', 'ClusterAPI', '--cluster', 'limited'];
  await grant('list', 'list', 'secrets');
  expect((await capi.create(...flags, '--dry-run')).stderr).toMatch(/cannot watch/);
  await grant('watch', 'watch', 'secrets');
  await grant('objects', 'list,watch', 'clusters.cluster.x-k8s.io');
  await hub.api('POST', '/apis/cluster.x-k8s.io/v1beta2/namespaces/hiding/clusters', {
    apiVersion: 'cluster.x-k8s.io/v1beta2',
    kind: 'Cluster',
    metadata: { name: 'kept', labels: { env: 'prod' } },
  });
  await capi.add(
    'kept-kubeconfig',
    { 'cluster.x-k8s.io/cluster-name': 'kept' },
    { value: (await simulate()).kubeconfig() },
  );
  await capi.create(...flags, '-l', 'env=prod');
  await cluster('kept').toMatchObject({ labels: { env: 'prod' } });
  const { uid } = await clusterOf('kept');

  await hub.kubectl(['-n', 'hiding', 'delete', 'rolebinding', 'objects']);
  await rollcall.restart();
  await capi.status().toMatchObject({ reason: 'ListFailed', imported: 1 });
  await rollcall.cli(['source', 'update', 'hiding', '-l', '', '--label', 'seen=again']);
  await cluster('kept').toMatchObject({ uid, labels: { env: 'prod', seen: 'again' } });
});
