import { CustomObjectsApi, KubeConfig, makeInformer } from '@kubernetes/client-node';
import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { defer } from '../support/cleanup.ts';
import { installProfileCrd, profilesPath } from '../support/cluster-profiles.ts';
import { enrol, untilReason } from '../support/fleet.ts';
import { kubectlWith, startKubernetes } from '../support/kubernetes.ts';
import { quickRounds, startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';

const PROFILES = profilesPath('default');
let rollcall, tools;

beforeAll(async () => {
  rollcall = await startRollcall({
    env: { ...(await startBackend('PostgreSQL')).env, ...quickRounds },
  });
  await enrol(
    rollcall,
    'prod',
    { labels: { env: 'prod' }, namespaces: ['shop'] },
    { nodes: [{ nvidiaGpu: 8 }] },
  );
  await (await enrol(rollcall, 'dev', { labels: { env: 'dev' } })).stop();
  tools = await kubectlWith((await rollcall.cli(['kubeconfig'])).stdout);
});

const relabel = (name, env) => rollcall.api('PATCH', `/v1/clusters/${name}`, { labels: { env } });

test('kubectl prints tables and YAML, selects, pages, and is told where to write', async () => {
  const { kubectl } = tools;
  await untilReason(rollcall, 'dev', 'ConnectionRefused');
  expect(await kubectl(['get', 'clusterprofiles', '--chunk-size=1'])).toMatch(
    /^NAME +READY +REASON +VERSION +NODES +AGE\ndev +False +ConnectionRefused .*\nprod +True +Healthy +v1.34.3 +1 +\w+\n$/,
  );
  expect(await kubectl(['get', 'clusters', '-l', 'env=dev', '-o', 'name'])).toBe(
    'cluster.clusterregistry.k8s.io/dev\n',
  );
  expect(parse(await kubectl(['get', 'clusterprofile', 'prod', '-o', 'yaml']))).toMatchObject({
    metadata: { labels: { env: 'prod', 'x-k8s.io/cluster-manager': 'rollcall' } },
    status: {
      accessProviders: [
        { name: 'rollcall', cluster: { server: `${rollcall.tlsUrl}/k8s/default/prod` } },
      ],
    },
  });
  await expect(kubectl(['get', 'clusterprofile', 'missing'])).rejects.toThrow('NotFound');
  await expect(kubectl(['delete', 'clusterprofile', 'prod'])).rejects.toThrow(
    'DELETE /v1/clusters/{name}',
  );
});

test('kubectl and an informer follow objects into and out of a selector', async () => {
  const watch = await tools.follow(
    ['get', 'clusterprofiles', '-l', 'env=prod', '-w', '--output-watch-events'],
    'prod',
  );
  const config = new KubeConfig();
  config.loadFromFile(tools.file);
  const labelSelector = 'env=prod';
  const where = {
    group: 'multicluster.x-k8s.io',
    version: 'v1alpha1',
    namespace: 'default',
    plural: 'clusterprofiles',
  };
  const list = () =>
    config.makeApiClient(CustomObjectsApi).listNamespacedCustomObject({ ...where, labelSelector });
  const informer = makeInformer(config, PROFILES, list, labelSelector);
  const cached = () => informer.list().map(({ metadata }) => metadata.name);
  await informer.start();
  defer(() => informer.stop());

  await relabel('dev', 'prod');
  await expect.poll(cached).toEqual(['prod', 'dev']);
  await relabel('dev', 'dev');
  await expect.poll(cached).toEqual(['prod']);
  await expect.poll(watch.output).toMatch(/ADDED +dev .*\nDELETED +dev /);
});

test('a kube-apiserver with the official CRD takes the profiles whole, status included', async () => {
  const kubernetes = await startKubernetes();
  await installProfileCrd(kubernetes);
  const { items } = (await rollcall.api('GET', PROFILES)).body;
  expect(items).toHaveLength(2);
  for (const profile of items) {
    const { resourceVersion, uid, ...metadata } = profile.metadata;
    const created = await kubernetes.api('POST', `${PROFILES}?fieldValidation=Strict`, {
      ...profile,
      metadata,
    });
    const path = `${PROFILES}/${metadata.name}/status?fieldValidation=Strict`;
    const { spec, status } = await kubernetes.api('PUT', path, {
      ...created,
      status: profile.status,
    });
    expect({ spec, status }).toEqual({ spec: profile.spec, status: profile.status });
  }
});
