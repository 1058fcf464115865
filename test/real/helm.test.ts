import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { readSettings } from '#runtime/settings';
import { projectRoot } from '../support/build.ts';
import { installOpenCrd } from '../support/cluster-profiles.ts';
import { startKubernetes } from '../support/kubernetes.ts';

const chart = join(projectRoot, 'deploy/helm/rollcall');
const set = (...values) => values.flatMap((value) => ['--set', value]);
let kubernetes;

beforeAll(async () => {
  kubernetes = await startKubernetes();
});

test('the chart passes helm lint, and asks for its Secret', async () => {
  expect(
    await kubernetes.helm(['lint', '--strict', chart, ...set('existingSecret=keys')]),
  ).toContain('0 chart(s) failed');
  await expect(kubernetes.helm(['template', chart])).rejects.toThrow('Set existingSecret');
});

test('a kube-apiserver takes the chart, with pods that are restricted and settings that are valid', async () => {
  const { api, helm, kubectl } = kubernetes;
  await installOpenCrd(kubernetes, 'monitoring.coreos.com', 'ServiceMonitor', { name: 'v1' });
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
