import { afterEach, beforeAll, expect, test } from 'vitest';
import { base64, createCa } from '../support/certificates.ts';
import { defer } from '../support/cleanup.ts';
import { moreRounds } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { quickChecks, quickRounds, startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';
import { testDialled, throughAgent } from '../support/ways.ts';
import { allEvents, conditionOf, readyOf, register, statusHistory, waitForReady } from './steps.ts';

let kubernetes, rollcall;

beforeAll(async () => {
  const { env } = await startBackend('PostgreSQL');
  kubernetes = await startKubernetes();
  rollcall = await startRollcall({
    env: { ...env, ...quickRounds, ...quickChecks, ROLLCALL_INVENTORY_INTERVAL: '1s' },
  });
});

afterEach(() => rollcall.api('DELETE', '/v1/clusters/prod'));

test.each([
  ['outlasts the timeout', { timeout: '1s' }, /readyz/],
  ['fails, naming etcd', { timeout: '30s', failureThreshold: 1 }, /etcd/],
])('a frozen etcd is ControlPlaneUnhealthy when /readyz %s', async (_, probe, message) => {
  await register(rollcall, 'prod', kubernetes.kubeconfig(), { probe });
  await moreRounds(rollcall, 'prod', 1);

  defer(kubernetes.thawEtcd);
  kubernetes.freezeEtcd();
  await waitForReady(rollcall, 'prod', 'False', 'ControlPlaneUnhealthy');
  expect((await readyOf(rollcall, 'prod')).message).toMatch(message);
  expect((await rollcall.api('GET', '/v1/clusters/prod/status')).body.connected).toBe(true);

  kubernetes.thawEtcd();
  await waitForReady(rollcall, 'prod', 'True', 'Healthy');
});

test('a credential with no RBAC registers with null counts, and stays Ready', async () => {
  const kubeconfig = kubernetes.kubeconfig({ token: kubernetes.tokens.noRbac });
  const cluster = await register(rollcall, 'prod', kubeconfig);
  expect(cluster).toMatchObject({ nodes: null, nvidiaGpu: null, amdGpu: null });
  expect(conditionOf(cluster, 'NodesReady')).toMatchObject({
    status: 'Unknown',
    reason: 'Forbidden',
  });

  await moreRounds(rollcall, 'prod', 5);
  expect(await readyOf(rollcall, 'prod')).toEqual({
    ...conditionOf(cluster, 'Ready'),
    status: 'True',
    lastHeartbeatTime: expect.any(String),
  });
});

test('a client certificate registers, and stays Ready', async () => {
  const user = await kubernetes.certificateUser('operator', ['system:masters']);
  const cluster = await register(rollcall, 'prod', kubernetes.kubeconfig(user));
  const kind = throughAgent ? 'agent' : 'certificate';
  expect(cluster).toMatchObject({ nodes: expect.any(Number), credential: { kind } });

  await moreRounds(rollcall, 'prod', 5);
  expect((await readyOf(rollcall, 'prod')).status).toBe('True');
});

testDialled('a credential that the cluster rejects is not registered', async () => {
  const { cert, key } = await (await createCa()).issue({ commonName: 'stranger' });
  const foreign = { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) };

  for (const user of [{ token: 'not-a-token-of-this-cluster' }, foreign]) {
    const kubeconfig = kubernetes.kubeconfig(user);
    const refusal = await rollcall.api('POST', '/v1/clusters', { name: 'prod', kubeconfig });
    expect(refusal).toMatchObject({ status: 422, body: { code: 'credential_rejected' } });
  }
  expect((await rollcall.api('GET', '/v1/clusters')).body.clusters).toEqual([]);
});

testDialled('a revoked token is Unauthorized until it is rotated', async () => {
  const token = await kubernetes.serviceAccountToken('short-lived');
  const { uid } = await register(rollcall, 'revoked', kubernetes.kubeconfig({ token }));
  defer(() => rollcall.api('DELETE', '/v1/clusters/revoked'));

  await kubernetes.kubectl(['delete', 'serviceaccount', 'short-lived']);
  await waitForReady(rollcall, 'revoked', 'False', 'Unauthorized');

  const rotated = await register(rollcall, 'revoked', kubernetes.kubeconfig());
  expect(rotated).toMatchObject({ uid, credential: { generation: 2 } });
  await waitForReady(rollcall, 'revoked', 'True', 'Healthy');
  expect(await statusHistory(rollcall, 'revoked')).toEqual(['True', 'False', 'True']);
});

test('nodes that join later are counted, and one that is not ready shows', async () => {
  const { nodes, revision } = await register(rollcall, 'prod', kubernetes.kubeconfig());
  expect(nodes).toBe(0);

  await kubernetes.createNodes([{ nvidiaGpu: 8 }, { ready: false }]);
  const cluster = async () => (await rollcall.api('GET', '/v1/clusters/prod')).body;
  await expect.poll(cluster).toMatchObject({ nodes: 2, nvidiaGpu: 8 });
  await expect
    .poll(async () => conditionOf(await cluster(), 'NodesReady'))
    .toMatchObject({ status: 'False', reason: 'NodesNotReady' });

  const changes = await allEvents(rollcall, 'type=ClusterInventoryChanged', revision);
  expect(changes.at(-1).data).toMatchObject({ nodes: 2, nvidiaGpu: 8 });
  expect((await readyOf(rollcall, 'prod')).status).toBe('True');
});
