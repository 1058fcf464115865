import { beforeAll, expect, test } from 'vitest';
import { base64 } from '../support/certificates.ts';
import { installOpenCrd, installProfileCrd, profilesPath } from '../support/cluster-profiles.ts';
import { enrol, eventsOf, newToken, problem, simulate } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { startBackend } from '../support/modes.ts';
import { createProvider } from '../support/providers.ts';
import { startRollcall } from '../support/rollcall.ts';
import { throughAgent } from '../support/ways.ts';
import { register } from './steps.ts';

let hub, rollcall, provider;

beforeAll(async () => {
  const { env } = await startBackend('PostgreSQL');
  provider = await createProvider();
  [hub, rollcall] = await Promise.all([
    startKubernetes(),
    startRollcall({ env: { ...env, ...provider.env } }),
  ]);
  await installProfileCrd(hub);
  await installOpenCrd(hub, 'clusterregistry.k8s.io', 'Cluster');
  await register(rollcall, 'hub', hub.kubeconfig());
});

const clusterOf = async (name) => (await rollcall.api('GET', `/v1/clusters/${name}`)).body;
const gone = (name) => expect.poll(() => clusterOf(name)).toMatchObject({ code: 'not_found' });

/** A source, and the hub's namespace of the same name. */
async function startSource(name, ...flags) {
  await hub.kubectl(['create', 'namespace', name]);
  expect(
    await rollcall.cli(['source', 'create', name, '--cluster', 'hub', '-n', name, ...flags]),
  ).toMatchObject({ code: 0 });
  const [profiles, secrets] = [profilesPath(name), `/api/v1/namespaces/${name}/secrets`];
  const status = async () => (await rollcall.api('GET', `/v1/sources/${name}`)).body.status;
  const setHealth = (profile, health, more = {}) => {
    const condition = { type: 'ControlPlaneHealthy', status: health, reason: 'Test', message: '' };
    const conditions = [{ ...condition, lastTransitionTime: '2026-01-01T00:00:00Z' }];
    return hub.api('PATCH', `${profiles}/${profile}/status`, { status: { conditions, ...more } });
  };
  return {
    profiles,
    secrets,
    status,
    setHealth,
    problemOf: (object) =>
      expect.poll(
        async () => (await status()).problems.find((one) => one.object === object)?.message,
      ),
    async addProfile(profile, health, more) {
      const type = { apiVersion: 'multicluster.x-k8s.io/v1alpha1', kind: 'ClusterProfile' };
      await hub.api('POST', profiles, {
        ...type,
        metadata: { name: profile },
        spec: { clusterManager: { name: 'test' } },
      });
      await setHealth(profile, health, more);
    },
    addSecret(secret, profile, Config) {
      const labels = {
        'x-k8s.io/cluster-inventory-consumer': 'me',
        'x-k8s.io/cluster-profile': profile,
      };
      return hub.api('POST', secrets, {
        metadata: { name: secret, labels },
        stringData: { Config },
      });
    },
  };
}

test('a profile with a Secret is taken on once healthy, follows both, and goes when deleted', async () => {
  const source = await startSource('by-secret', '--consumer', 'me');
  const cluster = await simulate();
  await source.addProfile('one', 'False');
  await source.addSecret('one', 'one', cluster.kubeconfig());
  await source.problemOf('one').toMatch(/Waiting for ControlPlaneHealthy/);
  expect(cluster.requests).toEqual([]);

  await source.setHealth('one', 'True');
  await expect
    .poll(() => clusterOf('one'))
    .toMatchObject({ source: 'by-secret', endpoint: cluster.server });
  await source.setHealth('one', 'False');
  cluster.setToken('rotated');
  await hub.api('PATCH', `${source.secrets}/one`, { stringData: { Config: cluster.kubeconfig() } });
  await hub.api('PATCH', `${source.profiles}/one`, { metadata: { labels: { env: 'prod' } } });
  await expect
    .poll(() => clusterOf('one'))
    .toMatchObject({ labels: { env: 'prod' }, credential: { generation: 2 } });
  await expect.poll(source.status).toEqual({ state: 'ok', message: '', imported: 1, problems: [] });

  await hub.api('DELETE', `${source.profiles}/one`);
  await gone('one');
  expect(new Set((await eventsOf(rollcall, 'cluster=one')).map(({ actor }) => actor))).toContain(
    'system:bridge',
  );
});

test('a profile with a credential provider is taken on once healthy, follows its server, and goes', async () => {
  const source = await startSource('by-provider');
  const first = await simulate();
  const moved = await simulate({ token: first.token, identity: first.identity });
  await provider.give(first.token);
  const offer = ({ server, caData }) => ({
    accessProviders: [{ name: 'cloud', cluster: { server, 'certificate-authority-data': caData } }],
  });
  await source.addProfile('two', 'Unknown', offer(first));
  await source.problemOf('two').toMatch(/Waiting/);
  await source.setHealth('two', 'True');
  await expect
    .poll(() => clusterOf('two'))
    .toMatchObject({ endpoint: first.server, credential: { kind: 'provider' } });
  await source.setHealth('two', 'True', offer(moved));
  await expect.poll(() => clusterOf('two')).toMatchObject({ endpoint: moved.server });
  await hub.api('DELETE', `${source.profiles}/two`);
  await gone('two');
});

test('a Cluster is imported with its endpoints and Secret, from its own namespace only', async () => {
  const source = await startSource('registry', '--kind', 'Cluster');
  const cluster = await simulate();
  const serverEndpoints = [{ clientCIDR: '0.0.0.0', serverAddress: `127.0.0.1:${cluster.port}` }];
  const add = (name, controller) =>
    hub.api('POST', '/apis/clusterregistry.k8s.io/v1alpha1/namespaces/registry/clusters', {
      apiVersion: 'clusterregistry.k8s.io/v1alpha1',
      kind: 'Cluster',
      metadata: { name },
      spec: {
        kubernetesApiEndpoints: { serverEndpoints, caBundle: cluster.caData },
        authInfo: { controller },
      },
    });
  await add('three', { kind: 'Secret', name: 'token' });
  await add('prying', { kind: 'Secret', name: 'token', namespace: 'kube-system' });
  await source.problemOf('three').toMatch(/no Secret registry\/token/);
  await source.problemOf('prying').toMatch(/only its own namespace/);
  await hub.api('POST', source.secrets, {
    metadata: { name: 'token' },
    data: { token: base64(cluster.token) },
  });
  await expect
    .poll(() => clusterOf('three'))
    .toMatchObject({ endpoint: cluster.server, serverEndpoints });

  expect((await rollcall.cli(['source', 'get', 'registry'])).stdout).toMatch(
    /^prying +failed +Its Secret is in kube-system/m,
  );
  await rollcall.cli(['source', 'remove', 'registry', '--prune']);
  await gone('three');
});

test('each object that cannot be imported says why, and a cluster of another owner is left alone', async () => {
  const source = await startSource('faulty', '--consumer', 'me');
  const [cluster, mine] = [await simulate(), await enrol(rollcall, 'mine')];
  const secrets = {
    none: [],
    twice: [cluster.kubeconfig(), cluster.kubeconfig()],
    plugin: [cluster.kubeconfig().replace(/token: .*/, 'exec: { command: sh }')],
    itself: [cluster.kubeconfig().replace(cluster.server, rollcall.tlsUrl)],
    mine: [cluster.kubeconfig()],
    'a.b': [cluster.kubeconfig()],
  };
  for (const [name, configs] of Object.entries(secrets)) {
    await source.addProfile(name, 'True');
    for (const [index, config] of configs.entries())
      await source.addSecret(`${name}-${index}`, name, config);
  }
  await source.problemOf('none').toMatch(/^0 Secrets/);
  await source.problemOf('twice').toMatch(/^2 Secrets/);
  await source.problemOf('plugin').toMatch(/exec plugin/);
  await source.problemOf('itself').toMatch(/Rollcall's own services/);
  await source.problemOf('mine').toMatch(/did not register it/);
  await source.problemOf('a.b').toMatch(/DNS label/);

  await hub.api('DELETE', `${source.profiles}/mine`);
  await source.problemOf('mine').toBeUndefined();
  const endpoint = throughAgent ? 'https://agent.invalid' : mine.server;
  expect(await clusterOf('mine')).toMatchObject({
    endpoint,
    identity: mine.identity,
    source: null,
  });
  const editor = await newToken(rollcall, 'editor', 'editor');
  expect(await editor.api('DELETE', '/v1/sources/faulty')).toMatchObject(problem(403, 'forbidden'));
});

test('an unreachable hub removes nothing, and a deletion that was missed shows in the next list', async () => {
  const source = await startSource('outage', '--consumer', 'me');
  for (const name of ['stays', 'goes']) {
    await source.addProfile(name, 'True');
    await source.addSecret(name, name, (await simulate()).kubeconfig());
  }
  await expect.poll(source.status).toMatchObject({ imported: 2 });
  await rollcall.stop();
  await hub.api('DELETE', `${source.profiles}/goes`);
  await hub.kill();
  await rollcall.restart();
  await expect.poll(source.status).toMatchObject({
    state: 'failing',
    message: expect.stringMatching(/ConnectionRefused/),
    imported: 2,
  });

  await hub.start();
  await gone('goes');
  expect(await eventsOf(rollcall, 'cluster=stays&type=ClusterRotated,ClusterDeregistered')).toEqual(
    [],
  );
});
