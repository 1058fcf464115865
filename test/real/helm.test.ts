import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { readSettings } from '#runtime/settings';
import { projectRoot } from '../support/build.ts';
import { temporaryFolder } from '../support/cleanup.ts';
import { installOpenCrd } from '../support/cluster-profiles.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { succeed } from '../support/processes.ts';
import { releases } from '../support/releases.ts';

const chart = join(projectRoot, 'deploy/helm/rollcall');
const set = (...values) => values.flatMap((value) => ['--set', value]);
let kubernetes;

beforeAll(async () => {
  kubernetes = await startKubernetes();
  await installOpenCrd(kubernetes, 'monitoring.coreos.com', 'ServiceMonitor', { name: 'v1' });
});

/** Only a file gives Helm the floats that a user's values hold. */
async function valuesFile(text) {
  const file = join(await temporaryFolder(), 'values.yaml');
  await writeFile(file, `existingSecret: keys\n${text}`);
  return ['--values', file];
}

/** The spec of each Deployment's pods, the API's first. */
async function renderPods(values, ...flags) {
  const text = await kubernetes.helm(['template', chart, ...(await valuesFile(values)), ...flags]);
  return parseAllDocuments(text)
    .map((document) => document.toJS())
    .filter(({ kind }) => kind === 'Deployment')
    .map(({ spec }) => spec.template.spec);
}

const settingsOf = ({ env }) =>
  readSettings({}, Object.fromEntries(env.map(({ name, value }) => [name, value])));

test('the chart passes helm lint, and asks for its Secret', async () => {
  expect(
    await kubernetes.helm(['lint', '--strict', chart, ...set('existingSecret=keys')]),
  ).toContain('0 chart(s) failed');
  await expect(kubernetes.helm(['template', chart])).rejects.toThrow('Set existingSecret');
});

test.each([
  ['', [['prober', 2, undefined, 'default']]],
  ['prober: { replicas: 5, location: eu-west }', [['prober', 5, undefined, 'eu-west']]],
  ['prober: { partitions: 1 }', [['prober-0', 1, [0], 'default']]],
])('probers share the fleet unless they are given partitions: %s', async (values, wanted) => {
  const text = await kubernetes.helm([
    'template',
    'rollcall',
    chart,
    ...(await valuesFile(values)),
  ]);
  const probers = parseAllDocuments(text)
    .map((document) => document.toJS())
    .filter(({ kind, metadata }) => kind === 'Deployment' && metadata.name.includes('prober'))
    .map(({ metadata, spec }) => {
      const { partitions, location } = settingsOf(spec.template.spec.containers[0]);
      return [metadata.name.replace('rollcall-', ''), spec.replicas, partitions, location];
    });
  expect(probers).toEqual(wanted);
});

test('a kube-apiserver takes the chart, with pods that are restricted and settings that are valid', async () => {
  const { api, helm, kubectl } = kubernetes;
  await kubectl(['label', 'namespace', 'default', 'pod-security.kubernetes.io/enforce=restricted']);
  const values = set(
    'existingSecret=keys',
    'prober.partitions=2',
    'serviceMonitor.enabled=true',
    'tlsSecret=tls',
    'providerSecret=providers',
    'settings.ROLLCALL_RATE_LIMIT=50',
  );
  await helm(['install', 'rollcall', chart, ...values]);

  const { items } = await api('GET', '/apis/apps/v1/namespaces/default/deployments');
  const roles = [];
  for (const {
    metadata,
    spec: { template },
  } of items) {
    await api('POST', '/api/v1/namespaces/default/pods', {
      ...template,
      metadata: { ...template.metadata, name: metadata.name },
    });
    const [{ args, env, securityContext }] = template.spec.containers;
    const settings = readSettings(
      { roles: args[2] },
      Object.fromEntries(env.map(({ name, value }) => [name, value])),
    );
    expect(settings).toMatchObject({
      rateLimit: 50,
      publicUrl: 'https://rollcall.default.svc:7443',
    });
    expect(securityContext.readOnlyRootFilesystem).toBe(true);
    roles.push([...settings.roles, ...(settings.partitions ?? []), settings.partitionCount].join());
  }
  expect(roles).toEqual(['api,1', 'bridge,1', 'notifier,1', 'prober,0,2', 'prober,1,2']);

  const selected = async (kind, labels) =>
    (
      await kubectl([
        'get',
        kind,
        '-o',
        'name',
        '-l',
        Object.entries(labels)
          .map((label) => label.join('='))
          .join(),
      ])
    )
      .trim()
      .split('\n');
  const specOf = async (object) => JSON.parse(await kubectl(['get', object, '-o', 'json'])).spec;
  expect(await selected('pods', (await specOf('service/rollcall')).selector)).toEqual([
    'pod/rollcall-api',
  ]);
  const [metrics] = await selected(
    'services',
    (await specOf('servicemonitor/rollcall')).selector.matchLabels,
  );
  expect(await selected('pods', (await specOf(metrics)).selector)).toHaveLength(5);
});

test('numbers in a values file stay as they were written, or are refused', async () => {
  const [{ containers }] = await renderPods(
    'image: { tag: 20261226 }\nsettings: { ROLLCALL_RATE_LIMIT: 1000000 }',
  );
  expect(containers[0].image).toBe('rollcall:20261226');
  expect(settingsOf(containers[0]).rateLimit).toBe(1_000_000);
  expect((await renderPods('image: { tag: 0.2 }'))[0].containers[0].image).toBe('rollcall:0.2');
  for (const tag of ['1234e56', '20261226113000123']) {
    await expect(renderPods(`image: { tag: ${tag} }`)).rejects.toThrow('Put image.tag in quotes');
  }
});

test('an installation says which image a tag without quotes became', async () => {
  const install = async (values) =>
    kubernetes.helm(['install', 'notes', chart, '--dry-run', ...(await valuesFile(values))]);
  expect(await install('image: { tag: 1.10 }')).toMatch(/the image is rollcall:1.1\. /);
  expect(await install("image: { tag: '1.10' }")).not.toContain('the image is');
});

test.each(releases)('the chart of $version upgrades with --reuse-values', async ({ commit }) => {
  const { api, helm } = kubernetes;
  const folder = await temporaryFolder();
  const archive = join(folder, 'chart.tar');
  await succeed('git', ['archive', '-o', archive, commit, 'deploy/helm'], { cwd: projectRoot });
  await succeed('tar', ['-xf', archive], { cwd: folder });
  const namespace = `from-${commit.slice(0, 7)}`;
  const values = set('existingSecret=keys', 'serviceMonitor.enabled=true');
  const released = join(folder, 'deploy/helm/rollcall');
  await helm(['install', 'rollcall', released, '-n', namespace, '--create-namespace', ...values]);
  const upgrade = async (...flags) => {
    await helm(['upgrade', 'rollcall', chart, '-n', namespace, ...flags]);
    const { items } = await api('GET', `/apis/apps/v1/namespaces/${namespace}/deployments`);
    return items.map(({ spec }) => spec.template.spec);
  };

  // The reused values have the one partition that was the release's default.
  expect(await upgrade('--reuse-values')).toEqual(
    await upgrade('--reset-values', ...values, ...set('prober.partitions=1')),
  );
  expect(JSON.stringify(await upgrade('--reset-values', ...values))).not.toContain('PARTITION');
});

test('the user is 1000 unless OpenShift or the values choose another', async () => {
  const securityOf = async (...args) => (await renderPods(...args))[0].securityContext;
  expect(await securityOf('')).toMatchObject({ runAsUser: 1000, runAsGroup: 1000 });
  expect(await securityOf('', '--api-versions', 'security.openshift.io/v1')).toEqual({
    runAsNonRoot: true,
    seccompProfile: { type: 'RuntimeDefault' },
  });
  expect(await securityOf('podSecurityContext: { runAsUser: 1000680000 }')).toMatchObject({
    runAsUser: 1_000_680_000,
    runAsNonRoot: true,
  });
});

test('every pod listens in both families, and the API serves on while it leaves its Service', async () => {
  const pods = await renderPods('api: { preStopSeconds: 20 }');
  expect(pods.map(({ containers }) => settingsOf(containers[0]).host)).toEqual(Array(4).fill('::'));
  expect(pods[0]).toMatchObject({
    terminationGracePeriodSeconds: 50,
    containers: [{ lifecycle: { preStop: { exec: { command: ['sleep', '20'] } } } }],
  });
});

test('a kube-apiserver takes extra volumes and variables, an Ingress and a monitor of each org', async () => {
  const { api, helm } = kubernetes;
  const values = await valuesFile(`
service: { type: LoadBalancer, ipFamilyPolicy: PreferDualStack }
ingress: { enabled: true, host: rollcall.test, tlsSecret: cert, annotations: { timeout: 3600 } }
serviceMonitor: { enabled: true, orgTokens: { shop: { name: viewer, key: token } } }
extraEnv:
  - { name: ROLLCALL_RATE_LIMIT, value: 50 }
  - { name: DATABASE_URL, valueFrom: { secretKeyRef: { name: db, key: uri } } }
extraEnvFrom: [{ secretRef: { name: more } }]
extraVolumes: [{ name: ca, configMap: { name: db-ca } }]
extraVolumeMounts: [{ name: ca, mountPath: /etc/db }]
`);
  await helm(['install', 'rollcall', chart, '-n', 'full', '--create-namespace', ...values]);
  const read = (group, path) => api('GET', `/${group}/v1/namespaces/full/${path}`);

  const { items } = await read('apis/apps', 'deployments');
  expect(items).toHaveLength(4);
  for (const { containers, volumes } of items.map(({ spec }) => spec.template.spec)) {
    expect(volumes).toMatchObject([{ name: 'ca', configMap: { name: 'db-ca' } }]);
    expect(containers).toMatchObject([
      { volumeMounts: [{ mountPath: '/etc/db' }], envFrom: [{ secretRef: { name: 'more' } }] },
    ]);
    expect(containers[0].env.filter(({ name }) => name === 'DATABASE_URL')).toMatchObject([
      { valueFrom: { secretKeyRef: { name: 'db', key: 'uri' } } },
    ]);
    expect(settingsOf(containers[0])).toMatchObject({
      rateLimit: 50,
      publicUrl: 'https://rollcall.test',
      tlsCa: 'system',
    });
  }

  const ingress = await read('apis/networking.k8s.io', 'ingresses/rollcall');
  expect(ingress.metadata.annotations.timeout).toBe('3600');
  expect(ingress.spec.tls).toEqual([{ hosts: ['rollcall.test'], secretName: 'cert' }]);
  const { name, port } = ingress.spec.rules[0].http.paths[0].backend.service;
  const backend = await read('api', `services/${name}`);
  expect(backend.spec).toMatchObject({ type: 'ClusterIP', ports: [port] });
  expect(items[0].spec.template.metadata.labels).toMatchObject(backend.spec.selector);

  const { spec } = await read('apis/monitoring.coreos.com', 'servicemonitors/rollcall-orgs');
  expect(backend.metadata.labels).toMatchObject(spec.selector.matchLabels);
  expect(spec.endpoints).toMatchObject([
    { path: '/v1/metrics', authorization: { credentials: { name: 'viewer', key: 'token' } } },
  ]);
  expect(spec.endpoints[0].relabelings[0].replacement).toBe(`${name}.full.svc:7480`);
});
