import { beforeAll, expect, test } from 'vitest';
import { coreResources } from '../../packages/registry/reports/search/core-resources.ts';
import { enrol, newToken } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';
import { search } from '../support/search.ts';
import { pod, servingPods } from '../support/simulated-pods.ts';
import { register } from './steps.ts';

let kubernetes, rollcall;

const WIDGETS = {
  metadata: { name: 'widgets.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { plural: 'widgets', kind: 'Widget', shortNames: ['wd'] },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: {
          openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
        },
        additionalPrinterColumns: [{ name: 'Size', type: 'integer', jsonPath: '.spec.size' }],
      },
    ],
  },
};

beforeAll(async () => {
  const { env } = await startBackend('PostgreSQL');
  [kubernetes, rollcall] = await Promise.all([
    startKubernetes({ apiserverFlags: { 'disable-admission-plugins': 'ServiceAccount' } }),
    startRollcall({ env }),
  ]);
  const { api, kubectl } = kubernetes;
  await api('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', WIDGETS);
  await kubectl(['create', 'namespace', 'shop']);
  await kubectl(['create', 'deployment', 'legacy', '-n', 'shop', '--image', 'log4j-app:2.14']);
  for (const one of [
    pod('web'),
    pod('web', 'log4j-app:2.14', 'shop'),
    pod('job', 'busybox', 'shop'),
  ])
    await api('POST', `/api/v1/namespaces/${one.metadata.namespace}/pods`, one);
  await api('PATCH', '/api/v1/namespaces/shop/pods/job/status', { status: { phase: 'Failed' } });
  await kubectl(['label', 'pod', 'web', 'app=web']);
  await kubectl(['wait', '--for=condition=Established', 'crd/widgets.example.com']);
  const widget = {
    apiVersion: 'example.com/v1',
    kind: 'Widget',
    metadata: { name: 'big' },
    spec: { size: 9 },
  };
  await api('POST', '/apis/example.com/v1/namespaces/shop/widgets', widget);
  await register(rollcall, 'prod', kubernetes.kubeconfig(), { labels: { kind: 'real' } });
});

/** A table's words, without the ages, which move between two commands. */
const wordsOf = (table) =>
  table
    .trim()
    .split('\n')
    .map((line) => line.replace(/\b\d+[sm](\d+s)?\b/g, 'AGE').split(/\s+/));

test.each([
  'pods',
  'po -A -o wide',
  'Pod web -n shop',
  'pods -A -l app=web',
  'pods -A --field-selector status.phase=Failed',
  'deploy -n shop -o wide',
  'deployments.v1.apps/legacy -n shop',
  'wd -A',
  'widget.example.com big -n shop',
  'ns -n shop',
  'clusterroles.rbac system:discovery',
])("get %s prints kubectl's table", async (command) => {
  const args = ['get', ...command.split(' ')];
  const { code, stdout, stderr } = await rollcall.cli(args);
  expect(code, stderr).toBe(0);
  const expected = wordsOf(await kubernetes.kubectl(args));
  expect(wordsOf(stdout)).toEqual(expected.map((row, at) => [at ? 'prod' : 'CLUSTER', ...row]));
});

test('the core resources that are not looked up are those of the API server', async () => {
  const { resources } = await kubernetes.api('GET', '/api/v1');
  const served = resources.filter(({ name }) => !name.includes('/'));
  expect(coreResources).toEqual(
    served.map(({ name, kind, namespaced, shortNames = [] }) => ({
      name,
      kind,
      namespaced,
      shortNames,
    })),
  );
});

test('objects are found by name in every namespace and by image in any kind, and a wrong field is named', async () => {
  const found = async (query) => (await search(rollcall, query)).found;
  expect(await found('resource=pods&name=web')).toEqual(['prod/default/web', 'prod/shop/web']);
  expect(await found('resource=pods&image=log4j')).toEqual(['prod/shop/web']);
  expect(await found('resource=deploy&image=log4j')).toEqual(['prod/shop/legacy']);
  expect((await search(rollcall, 'resource=pods&name=none&namespace=shop')).lines).toEqual([
    { done: { asked: 1, answered: 1 } },
  ]);
  expect((await search(rollcall, 'resource=pods&fieldSelector=colour=red')).errors.prod).toContain(
    'field label not supported: colour',
  );
});

test('a cluster that lacks a custom resource is noted, and the result is still whole', async () => {
  (await enrol(rollcall, 'plain')).setFault(servingPods([]));
  expect(await rollcall.cli(['get', 'widgets', '-A', '-o', 'name'])).toMatchObject({
    code: 0,
    stdout: 'prod shop widget.example.com/big\n',
    stderr: 'The type "widgets" does not exist in 1 cluster.\n',
  });
});

test("on a cluster that impersonates, its RBAC decides for the caller's groups", async () => {
  const { kubectl } = kubernetes;
  await kubectl('create role reader -n shop --verb list --resource pods'.split(' '));
  await kubectl('create rolebinding reader -n shop --role reader --group rollcall:shop'.split(' '));
  await rollcall.api('PATCH', '/v1/clusters/prod', { impersonate: true });
  const fields = {
    gateway: 'read',
    selector: 'kind=real',
    namespaces: ['default', 'shop'],
    kubernetesGroups: ['shop'],
  };
  const reader = await newToken(rollcall, 'reader', 'viewer', fields);
  await expect
    .poll(() => search(reader, 'resource=pods'))
    .toMatchObject({
      found: ['prod/shop/job', 'prod/shop/web'],
      errors: { prod: expect.stringMatching(/^Forbidden: .*"rollcall:token:reader".*"default"/) },
      done: { asked: 1, answered: 0 },
    });
});
