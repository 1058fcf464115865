import { execSync } from 'node:child_process';
import { dirname } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { builtInCheckTypes } from '#contract';
import { applyAgent } from '../support/applied-agent.ts';
import { defer } from '../support/cleanup.ts';
import { conditionOf, moreLooks, newOrg, reasonsOf, untilReason } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { quickChecks } from '../support/modes.ts';
import { findProgram } from '../support/programs.ts';
import { subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';
import { testDialled, throughAgent, untilJoined } from '../support/ways.ts';

const WEBHOOKS = '/apis/admissionregistration.k8s.io/v1';
const API_SERVICES = '/apis/apiregistration.k8s.io/v1/apiservices';
const minutesAgo = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();

let kubernetes, rollcall;
beforeAll(async () => {
  [kubernetes, rollcall] = await Promise.all([
    startKubernetes(),
    startRollcall({ env: quickChecks }),
  ]);
});

/** Registers the cluster with exactly the rights that the command grants. */
async function onboard(client, ...flags) {
  defer(() => client.api('DELETE', '/v1/clusters/real'));
  if (throughAgent) {
    const added = await client.cli([
      'cluster',
      'add',
      'real',
      '--agent',
      '--image=rollcall',
      ...flags,
    ]);
    await applyAgent(kubernetes, added.stdout);
    return untilJoined(client, 'real');
  }
  const env = { KUBECONFIG: kubernetes.kubeconfigFile };
  const added = await client.cli(
    ['cluster', 'add', 'real', '--service-account', '--renew', ...flags],
    { env },
  );
  expect(added.code, added.stderr).toBe(0);
}

/** Creates an object until the test ends, and returns its path. */
async function create(collection, object) {
  const path = `${collection}/${(await kubernetes.api('POST', collection, object)).metadata.name}`;
  defer(() => kubernetes.api('DELETE', path));
  return path;
}

/** A Service with one endpoint. Returns the function that sets whether that is ready. */
async function service(namespace, name, ready) {
  await create(`/api/v1/namespaces/${namespace}/services`, {
    metadata: { name },
    spec: { ports: [{ port: 443 }] },
  });
  const endpoints = (ready) => [{ addresses: ['192.0.2.1'], conditions: { ready } }];
  const slice = await create(`/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`, {
    metadata: { name, labels: { 'kubernetes.io/service-name': name } },
    addressType: 'IPv4',
    endpoints: endpoints(ready),
  });
  return (now) => kubernetes.api('PATCH', slice, { endpoints: endpoints(now) });
}

/** It matches no request, so the API server never calls it. */
const webhook = (name, fields, kind = 'validating') =>
  create(`${WEBHOOKS}/${kind}webhookconfigurations`, {
    metadata: { name },
    webhooks: [
      {
        name: 'hook.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { service: { namespace: 'default', name } },
        ...fields,
      },
    ],
  });

const readiness = (status, since) => ({
  status: { conditions: [{ type: 'Ready', status, lastTransitionTime: since }] },
});
const node = (name, status, spec) =>
  create('/api/v1/nodes', { metadata: { name }, spec, ...readiness(status, minutesAgo(0)) });
const lose = (path) =>
  kubernetes.api('PATCH', `${path}/status`, readiness('Unknown', minutesAgo(0)));

test('a bare cluster, and webhooks that cannot block it, raise nothing', async () => {
  await webhook('ignored', { failurePolicy: 'Ignore' });
  await webhook('by-url', { clientConfig: { url: 'https://127.0.0.1:1' } });
  await create('/api/v1/namespaces/default/services', {
    metadata: { name: 'external' },
    spec: { type: 'ExternalName', externalName: 'hook.invalid' },
  });
  await webhook('external');
  await service('default', 'unstated', undefined);
  await webhook('unstated', {}, 'mutating');
  await service('kube-system', 'kube-dns', false);
  const org = await newOrg(rollcall, 'bare');
  await onboard(org);
  await moreLooks(org, 'real', 6);
  const { conditions } = (await org.api('GET', '/v1/clusters/real')).body;
  expect(Object.fromEntries(conditions.slice(2).map(({ type, reason }) => [type, reason]))).toEqual(
    {
      NodesReady: 'AllNodesReady',
      WebhooksAvailable: 'AllWebhooksAvailable',
      APIServicesAvailable: 'AllAPIServicesAvailable',
      ControllersRunning: 'NotApplicable',
      DNSAvailable: 'NotApplicable',
      VersionSupported: 'Supported',
    },
  );
});

test('nodes that come and go are quiet, and DNS and a lost node are not', async () => {
  await node('steady', 'True', { unschedulable: true });
  const lost = await node('lost', 'True');
  await node('joining', 'False');
  await lose(
    await node('leaving', 'True', {
      taints: [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }],
    }),
  );
  const org = await newOrg(rollcall, 'nodes');
  await onboard(org);
  await moreLooks(org, 'real', 6);
  expect(await reasonsOf(org, 'real', 'NodesReady')).toEqual(['AllNodesReady']);
  expect((await conditionOf(org, 'real', 'DNSAvailable')).reason).toBe('NotApplicable');

  const setDns = await service('kube-system', 'kube-dns', false);
  await lose(lost);
  expect(await untilReason(org, 'real', 'NodesNotReady', 'NodesReady')).toMatchObject({
    severity: 'warning',
    message: '1 of 2 nodes are not ready: lost.',
  });
  const { message } = await untilReason(org, 'real', 'NoDNSEndpoints', 'DNSAvailable');
  expect(message).toContain('kube-system/kube-dns');
  await setDns(true);
  await untilReason(org, 'real', 'DNSEndpointsReady', 'DNSAvailable');
});

test("an org's check gives the commands that grant it, and then reads real objects", async () => {
  const org = await newOrg(rollcall, 'custom');
  await onboard(org);
  const containers = [{ name: 'web', image: 'web' }];
  const labels = { app: 'web' };
  const path = await create('/apis/apps/v1/namespaces/default/deployments', {
    metadata: { name: 'web', labels },
    spec: {
      replicas: 2,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers } },
    },
  });
  const resource = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    namespace: 'default',
    labelSelector: 'app in (web)',
  };
  await org.api('POST', '/v1/checks', { name: 'web', resource });
  async function followRemedy() {
    const refused = await untilReason(org, 'real', 'Forbidden', 'check/web');
    const [, grant, refresh] = /run: (.*) && rollcall (.*)$/.exec(refused.message);
    execSync(grant, {
      env: {
        PATH: dirname(findProgram('kubectl')),
        KUBECONFIG: kubernetes.kubeconfigFile,
        HOME: rollcall.dataDir,
      },
    });
    await org.cli(refresh.split(' '));
  }
  await followRemedy();

  const { message } = await untilReason(org, 'real', 'CheckFailed', 'check/web');
  expect(message).toContain('default/web (0 of 2 replicas available)');
  const status = {
    observedGeneration: 1,
    replicas: 2,
    updatedReplicas: 2,
    readyReplicas: 2,
    availableReplicas: 2,
  };
  await kubernetes.api('PATCH', `${path}/status`, { status });
  await untilReason(org, 'real', 'CheckPassed', 'check/web');
  const tried = await org.api('POST', '/v1/checks/web/test', {
    healthy: 'object.status.availableReplicas >= 3',
  });
  expect(tried.body.results).toMatchObject([{ status: 'False' }]);

  await org.api('PATCH', '/v1/checks/web', {
    resource: { ...resource, labelSelector: undefined, name: 'web' },
  });
  await followRemedy();
  await untilReason(org, 'real', 'CheckPassed', 'check/web');
});

testDialled(
  'an account without the rights of the checks is Forbidden, until the command in the message runs',
  async () => {
    const org = await newOrg(rollcall, 'rights');
    await onboard(org);
    await kubernetes.kubectl([
      'delete',
      '-n',
      'kube-system',
      'role,rolebinding',
      'rollcall-checks',
    ]);
    await kubernetes.kubectl(['patch', 'clusterrole', 'rollcall-checks', '-p', '{"rules": []}']);
    await untilReason(org, 'real', 'Forbidden', 'ControllersRunning');
    const { message } = await untilReason(org, 'real', 'Forbidden', 'WebhooksAvailable');
    await moreLooks(org, 'real');

    const env = { KUBECONFIG: kubernetes.kubeconfigFile };
    const added = await org.cli(message.split('run: rollcall ')[1].split(' '), { env });
    expect(added.stderr).toContain('rules in ClusterRole rollcall-checks');
    for (const type of builtInCheckTypes)
      await expect
        .poll(async () => (await conditionOf(org, 'real', type)).reason)
        .not.toBe('Forbidden');
    const can = (...request) =>
      kubernetes
        .kubectl(['auth', 'can-i', '--as=system:serviceaccount:kube-system:rollcall', ...request])
        .then(
          () => true,
          () => false,
        );
    expect(await can('get', 'leases/kube-scheduler', '-n', 'kube-system')).toBe(true);
    expect(await can('get', 'leases/other', '-n', 'kube-system')).toBe(false);
    expect(await can('get', 'leases/kube-scheduler', '-n', 'default')).toBe(false);
    expect(await can('list', 'services', '-n', 'default')).toBe(false);
  },
);

testDialled(
  'at the defaults, four outages are each False in time and named, and a restart is not',
  { timeout: 400_000 },
  async () => {
    const scheduler = await kubernetes.startScheduler();
    const nodes = await Promise.all(['a', 'b', 'c'].map((name) => node(name, 'True')));
    const setPolicy = await service('default', 'policy', true);
    await webhook('policy');
    const plain = await startRollcall({ env: { ROLLCALL_END_OF_LIFE_FILE: undefined } });
    const types = ['NodesReady', 'WebhooksAvailable', 'APIServicesAvailable', 'ControllersRunning'];
    const hook = await subscribe(plain, 'hook', { conditions: types });
    // The look of the registration meets the webhook's pod as it restarts.
    await setPolicy(false);
    await onboard(plain);
    await setPolicy(true);
    await untilReason(plain, 'real', 'LeasesRenewed', 'ControllersRunning');
    expect(await reasonsOf(plain, 'real', 'WebhooksAvailable')).not.toContain('WebhookUnavailable');
    // Kubernetes 1.34 has been past its end of life since October 2026.
    expect(await conditionOf(plain, 'real', 'VersionSupported')).toMatchObject({
      reason: 'EndOfLife',
      severity: 'warning',
    });

    await scheduler.kill();
    await setPolicy(false);
    await Promise.all(nodes.map(lose));
    await create(API_SERVICES, {
      metadata: { name: 'v1.dead.example.com' },
      spec: {
        group: 'dead.example.com',
        version: 'v1',
        groupPriorityMinimum: 100,
        versionPriority: 100,
        insecureSkipTLSVerify: true,
        service: { namespace: 'default', name: 'missing' },
      },
    });
    const broken = Date.now();
    await expect.poll(() => hook.alerts().length, { timeout: 240_000 }).toBe(4);

    const found = await Promise.all(types.map((type) => conditionOf(plain, 'real', type)));
    expect(found.map(({ severity, message }) => [severity, message.split(': ')[1]])).toEqual([
      ['critical', 'a, b, c.'],
      ['critical', 'policy/hook.example.com (Service default/policy has no ready endpoint).'],
      ['warning', 'v1.dead.example.com (ServiceNotFound).'],
      ['critical', 'kube-system/kube-scheduler.'],
    ]);
    const seconds = found.map(
      ({ lastTransitionTime }) => (Date.parse(lastTransitionTime) - broken) / 1000,
    );
    const lease = seconds.pop();
    expect(Math.max(...seconds)).toBeLessThan(90);
    expect(lease).toBeGreaterThan(55);
    expect(lease).toBeLessThan(60 + 90);
  },
);
