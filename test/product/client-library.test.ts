import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import {
  fromHostEnv,
  getConfigFromCluster,
  RollcallClient,
  rollcallProvider,
  watchClusters,
} from 'rollcall/client';
import { base64 } from '../support/certificates.ts';
import { defer, temporaryFolder } from '../support/cleanup.ts';
import { enrol, register, simulate, untilReason } from '../support/fleet.ts';
import { quickRounds } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';

let rollcall, client;

beforeAll(async () => {
  rollcall = await startRollcall({ env: quickRounds });
  client = new RollcallClient(rollcall);
});

function follow(options) {
  const stop = new AbortController();
  const watching = watchClusters(client, { ...options, signal: stop.signal });
  defer(() => (stop.abort(), watching));
}

test('watchClusters engages when Ready and on a new connection, and lets go on removal', async () => {
  const cluster = await enrol(rollcall, 'worker', { labels: { role: 'worker' } });
  await enrol(rollcall, 'bystander');
  await cluster.stop();
  await untilReason(rollcall, 'worker', 'ConnectionRefused');
  const story = [];
  const onAlive = vi.fn();
  follow({
    selector: 'role=worker',
    onAlive,
    engage({ cluster: { name, credential }, signal }) {
      story.push(`engage ${name} ${credential.generation}`);
      signal.addEventListener('abort', () => story.push('abort'));
    },
  });
  await expect.poll(() => onAlive).toHaveBeenCalled();
  expect(story).toEqual([]);

  await cluster.start();
  await expect.poll(() => story).toEqual(['engage worker 1']);
  await cluster.stop();
  await untilReason(rollcall, 'worker', 'ConnectionRefused');
  await rollcall.restart();
  await cluster.start();
  await untilReason(rollcall, 'worker', 'Healthy');
  cluster.setToken('rotated');
  await register(rollcall, 'worker', cluster);
  await expect.poll(() => story).toContain('engage worker 2');
  await rollcall.api('DELETE', '/v1/clusters/worker');
  await expect.poll(() => story).toEqual(['engage worker 1', 'abort', 'engage worker 2', 'abort']);
});

test('an engagement that fails is aborted and tried again', async () => {
  await enrol(rollcall, 'flaky', { labels: { flaky: '' } });
  const engage = vi.fn().mockRejectedValueOnce(new Error('not yet'));
  const onError = vi.fn();
  follow({ selector: 'flaky', engage, onError });
  await expect
    .poll(() => engage.mock.calls.map(([{ signal }]) => signal.aborted))
    .toEqual([true, false]);
  expect(onError).toHaveBeenCalledOnce();
});

test("Rollcall as a provider gives clients, the cluster's configuration and node selectors", async () => {
  await enrol(rollcall, 'host', { labels: { env: 'dev' }, ephemeral: true, default: true });
  const overrides = ['model:gpu=a', 'model:gpu=b,zone=1', 'cron:'].flatMap((text) => [
    '--override-node-selector',
    text,
  ]);
  await rollcall.cli(['cluster', 'update', 'host', '--node-selector', 'pool=main', ...overrides]);
  const given = { providers: { rollcall: rollcallProvider(client) } };
  const env = { provider: { name: 'rollcall' }, kubeconfig: '/loses/to/the/provider' };

  const host = await fromHostEnv({ ...env, ingressClass: 'nginx' }, given);
  expect((await host.core.listNode()).items).toHaveLength(1);
  expect(host.cluster).toMatchObject({
    labels: { env: 'dev' },
    ephemeral: true,
    ingressClasses: ['nginx'],
    providerState: { name: 'host' },
  });
  expect(['web', 'model', 'cron'].map(host.nodeSelector)).toEqual([
    { pool: 'main' },
    { gpu: 'b', zone: '1' },
    {},
  ]);
  await expect(fromHostEnv({ ...env, ingressClass: 'traefik' }, given)).rejects.toThrow(
    'It has: nginx',
  );
  await expect(fromHostEnv(env)).rejects.toThrow('No provider is named rollcall');
  await expect(fromHostEnv({ inCluster: true, ...env }, given)).rejects.toThrow('this is no pod');
});

test('a token provider replaces the token of a static host, on each request', async () => {
  const cluster = await simulate();
  const env = {
    static: { server: cluster.server, caData: cluster.caData, token: 'old' },
    bearerTokenProvider: 'live',
  };
  const { core } = await fromHostEnv(env, { tokenProviders: { live: () => cluster.token } });
  cluster.setToken('next');
  expect((await core.listNode()).items).toHaveLength(1);
});

test('a kubeconfig is found under ~, as Windows saves it, and its context is checked', async () => {
  const cluster = await simulate();
  const home = await temporaryFolder('home');
  await writeFile(
    join(home, 'config'),
    `\uFEFF${cluster.kubeconfig().replaceAll('\n', '\r\n')}`,
    'utf16le',
  );
  vi.stubEnv('HOME', home);
  defer(vi.unstubAllEnvs);
  expect((await fromHostEnv({ kubeconfig: '~/config' })).cluster.ingressClasses).toEqual(['nginx']);
  await expect(fromHostEnv({ kubeconfig: '~/config', context: 'prod' })).rejects.toThrow(
    'There are: simulated',
  );
});

test('a Cluster object gives the endpoint for the client, and the token of its Secret', async () => {
  const hub = await simulate();
  const { config } = await fromHostEnv({
    static: { server: hub.server, caData: hub.caData, token: hub.token },
  });
  hub.setFault(({ url }, response) => {
    if (url !== '/api/v1/namespaces/fleet/secrets/edge') return false;
    response
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ data: { token: base64('edge-token\n') } }));
  });
  const serverEndpoints = [
    { clientCIDR: '0.0.0.0', serverAddress: 'edge.example.com' },
    { clientCIDR: '10.0.0.0/8', serverAddress: '10.0.0.1:6443' },
  ];
  const object = {
    metadata: { name: 'edge', namespace: 'fleet' },
    spec: {
      kubernetesApiEndpoints: { serverEndpoints },
      authInfo: { controller: { kind: 'Secret', name: 'edge' } },
    },
  };
  for (const [clientIp, server] of [
    ['10.2.3.4', 'https://10.0.0.1:6443'],
    ['192.0.2.1', 'https://edge.example.com'],
  ]) {
    const made = await getConfigFromCluster(object, { hub: config, clientIp });
    expect([made.getCurrentCluster().server, made.getCurrentUser().token]).toEqual([
      server,
      'edge-token',
    ]);
  }
});
