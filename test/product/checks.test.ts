import { beforeAll, describe, expect, test } from 'vitest';
import { builtInCheckTypes } from '#contract';
import {
  conditionOf,
  enrol,
  eventsOf,
  moreLooks,
  newOrg,
  reasonsOf,
  roundsOf,
  register,
  untilReason,
} from '../support/fleet.ts';
import { quickChecks, quickRounds } from '../support/modes.ts';
import { startPagerDuty, subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';
import { throughAgent } from '../support/ways.ts';

const withWebhook = (ready = true) => ({
  workloads: {
    webhooks: [{ name: 'policy', service: 'policy/hook' }],
    services: { 'kube-system/kube-dns': true, 'policy/hook': ready },
  },
});

describe('with quick looks', () => {
  let rollcall;
  beforeAll(async () => {
    rollcall = await startRollcall({ env: { ...quickRounds, ...quickChecks } });
  });

  test('a dead webhook degrades a cluster everywhere, and pages only those who asked for all', async () => {
    const org = await newOrg(rollcall, 'webhook');
    const all = await subscribe(org, 'all', { conditions: ['*'] });
    const usual = await subscribe(org, 'usual');
    const cluster = await enrol(org, 'prod', {}, withWebhook());
    await enrol(org, 'fine');
    await (await enrol(org, 'gone', { ephemeral: true })).stop();
    cluster.workloads.services['policy/hook'] = false;

    expect(await untilReason(org, 'prod', 'WebhookUnavailable', 'WebhooksAvailable')).toMatchObject(
      {
        status: 'False',
        severity: 'critical',
        message: expect.stringContaining(
          'policy/hook.test (Service policy/hook has no ready endpoint)',
        ),
      },
    );
    await untilReason(org, 'gone', 'ConnectionRefused');
    const cli = async (...args) => (await org.cli(args)).stdout;
    expect(await cli('cluster', 'list')).toMatch(
      /fine .* healthy\ngone .* down\nprod .* degraded\n/,
    );
    expect(await cli('cluster', 'list', '--failing', 'WebhooksAvailable')).toMatch(
      /^NAME.*\nprod .*\n$/,
    );
    expect(await cli('cluster', 'list', '--failing', '*')).toMatch(/^NAME.*\ngone .*\nprod .*\n$/);
    expect(await cli('cluster', 'get', 'prod')).toMatch(
      /WebhooksAvailable +False .* policy\/hook.test/,
    );
    expect(await cli('check', 'list')).toMatch(/WebhooksAvailable +critical +\d +1 /);
    expect(await cli('alerts')).toMatch(/prod +WebhooksAvailable .* critical/);
    expect((await org.api('GET', '/v1/metrics')).body).toContain(
      'cluster="prod",condition="WebhooksAvailable",status="False"} 1',
    );
    for (const path of [
      'multicluster.x-k8s.io/v1alpha1/clusterprofiles',
      'clusterregistry.k8s.io/v1alpha1/clusters',
    ]) {
      const { items } = (await org.api('GET', `/apis/${path}`)).body;
      expect(items.at(-1).status.conditions).toContainEqual(
        expect.objectContaining({ type: 'WebhooksAvailable', status: 'False' }),
      );
    }

    cluster.workloads.services['policy/hook'] = true;
    await expect.poll(all.alerts).toEqual(['trigger prod', 'resolve prod']);
    expect(all.taken[0].json).toMatchObject({
      alertcondition: 'WebhooksAvailable',
      alertseverity: 'critical',
    });
    expect(usual.alerts()).toEqual([]);
  });

  test('nothing is appended while nothing changes, or for a fault that one look alone sees', async () => {
    const org = await newOrg(rollcall, 'quiet');
    const cluster = await enrol(org, 'prod', {}, withWebhook());
    const events = await eventsOf(org);
    let faults = 0;
    cluster.setFault(({ url }) => {
      if (url.includes('/validating'))
        cluster.workloads.services['policy/hook'] = faults++ % 2 === 1;
      return false;
    });
    await moreLooks(org, 'prod', 8);
    expect(faults).toBeGreaterThan(6);
    expect(await eventsOf(org)).toEqual(events);
  });

  test('one outage is one page, and the checks are NotObserved while it lasts', async () => {
    const org = await newOrg(rollcall, 'outage');
    const all = await subscribe(org, 'all', { conditions: ['*'] });
    const cluster = await enrol(org, 'prod', {}, withWebhook());
    cluster.setFault('readyz-failing');
    await untilReason(org, 'prod', 'ControlPlaneUnhealthy');
    cluster.setNodes([{ ready: false }]);
    cluster.workloads.services['policy/hook'] = false;
    await untilReason(org, 'prod', 'NotObserved', 'WebhooksAvailable');
    await org.api('POST', '/v1/clusters/prod/refresh');

    cluster.setNodes([{}]);
    await org.api('POST', '/v1/clusters/prod/refresh');
    cluster.setFault();
    await untilReason(org, 'prod', 'Healthy');
    await moreLooks(org, 'prod', 1);
    cluster.workloads.services['policy/hook'] = true;
    await untilReason(org, 'prod', 'AllWebhooksAvailable', 'WebhooksAvailable');
    await expect.poll(all.alerts).toEqual(['trigger prod', 'resolve prod']);
    expect(await reasonsOf(org, 'prod', 'WebhooksAvailable')).not.toContain('WebhookUnavailable');
  });

  test('the loss of the last node turns a warning into a critical incident', async () => {
    const org = await newOrg(rollcall, 'nodes');
    const pager = await startPagerDuty('key');
    await subscribe(
      org,
      'pager',
      { kind: 'pagerduty', routingKey: 'key', conditions: ['*'] },
      pager,
    );
    const cluster = await enrol(org, 'prod', {}, { nodes: [{}, {}] });
    const severities = () => pager.taken.flatMap(({ json }) => json.payload?.severity ?? []);
    cluster.setNodes([{}, { ready: false }]);
    await expect.poll(severities).toEqual(['warning']);
    cluster.setNodes([{ ready: false }, { ready: false }]);
    await expect.poll(severities).toEqual(['warning', 'critical']);
    expect(pager.open.size).toBe(1);
    cluster.setNodes([{}, {}]);
    await expect.poll(() => pager.open.size).toBe(0);
  });

  test('skipChecks stops the requests and resolves the alert, also while the cluster is down', async () => {
    const org = await newOrg(rollcall, 'skip');
    const hook = await subscribe(org, 'hook', { conditions: ['WebhooksAvailable'] });
    const cluster = await enrol(org, 'prod', {}, withWebhook(false));
    await expect.poll(hook.alerts).toEqual(['trigger prod']);
    await cluster.stop();
    await untilReason(org, 'prod', 'ConnectionRefused');
    await org.cli(['cluster', 'update', 'prod', '--skip-check', 'WebhooksAvailable']);
    await expect.poll(hook.alerts).toEqual(['trigger prod', 'resolve prod']);

    cluster.requests.length = 0;
    await cluster.start();
    await moreLooks(org, 'prod');
    expect(cluster.requests.filter(({ path }) => path.includes('webhook'))).toEqual([]);
    await org.cli(['cluster', 'update', 'prod', '--reset', 'skipChecks']);
    await untilReason(org, 'prod', 'WebhookUnavailable', 'WebhooksAvailable');
    const typo = await org.api('PATCH', '/v1/clusters/prod', { skipChecks: ['Webhooks'] });
    expect(typo.body.detail).toContain('WebhooksAvailable');
  });

  test('a refused check gives the remedy, and is not asked again until the cluster is added again', async () => {
    const org = await newOrg(rollcall, 'refused');
    const cluster = await enrol(org, 'prod');
    const denials = () =>
      cluster.requests.filter(({ path }) => path.endsWith('/apiservices')).length;
    cluster.setFault('no-rbac');
    const { message } = await untilReason(org, 'prod', 'Forbidden', 'APIServicesAvailable');
    expect(message).toMatch(
      throughAgent
        ? /may not list apiservices.*add prod --agent .*kubectl apply.*cluster refresh prod$/
        : /may not list apiservices.*rollcall cluster add prod --service-account$/,
    );
    await moreLooks(org, 'prod');
    const before = denials();
    await moreLooks(org, 'prod', 5);
    expect(denials()).toBe(before);

    cluster.setFault();
    const again = throughAgent
      ? org.api('POST', '/v1/clusters/prod/refresh')
      : register(org, 'prod', cluster);
    const { conditions } = (await again).body;
    expect(conditions.map(({ reason }) => reason)).not.toContain('Forbidden');
  });

  test('a bounded cluster is read only within its bound, apart from its nodes', async () => {
    const org = await newOrg(rollcall, 'bound');
    const resource = { apiVersion: 'apps/v1', kind: 'Deployment' };
    await org.api('POST', '/v1/checks', { name: 'all', resource });
    await org.api('POST', '/v1/checks', {
      name: 'other',
      resource: { apiVersion: 'unserved.test/v1', kind: 'Thing', namespace: 'other' },
    });
    const workloads = { deployments: [{ name: 'web', available: 2 }] };
    const cluster = await enrol(org, 'prod', { namespaces: ['shop'] }, { workloads });
    await moreLooks(org, 'prod');
    const { conditions } = (await org.api('GET', '/v1/clusters/prod')).body;
    expect(
      conditions.filter(({ reason }) => reason === 'NotApplicable').map(({ type }) => type),
    ).toEqual([
      'WebhooksAvailable',
      'APIServicesAvailable',
      'ControllersRunning',
      'DNSAvailable',
      'check/other',
    ]);
    const paths = cluster.requests
      .map(({ path }) => path)
      .filter((path) => path.startsWith('/apis/'));
    expect(new Set(paths)).toEqual(
      new Set([
        '/apis/networking.k8s.io/v1/ingressclasses',
        '/apis/apps/v1',
        '/apis/apps/v1/namespaces/shop/deployments',
      ]),
    );
  });

  test('a name that echoes the credential, or would steer a terminal, is cleaned', async () => {
    const org = await newOrg(rollcall, 'echo');
    const cluster = await enrol(org, 'prod');
    cluster.workloads.apiServices = { [`\x1b[31m\0${cluster.token}`]: false };
    const { message } = await untilReason(
      org,
      'prod',
      'APIServiceUnavailable',
      'APIServicesAvailable',
    );
    const masked = throughAgent ? 'x'.repeat(cluster.token.length) : '[redacted]';
    expect(message).toBe(`Unavailable APIServices: [31m${masked}.`);
  });

  test("an org's check that hangs does not hold up the alert of another", async () => {
    const org = await newOrg(rollcall, 'hanging');
    const cluster = await enrol(org, 'prod');
    cluster.setFault(({ url }) => url === '/apis/apps/v1');
    cluster.workloads.services['kube-system/kube-dns'] = false;
    for (const name of ['a', 'b', 'c'])
      await org.api('POST', '/v1/checks', {
        name,
        resource: { apiVersion: 'apps/v1', kind: 'Deployment' },
      });
    await untilReason(org, 'prod', 'NoDNSEndpoints', 'DNSAvailable');
    // Those that were left for later have no verdict, and so are not taken for broken.
    expect((await conditionOf(org, 'prod', 'check/c')).reason).toBe('NotObserved');
    await untilReason(org, 'prod', 'CheckError', 'check/a');
    await org.api('DELETE', '/v1/clusters/prod');
  });

  test('a check whose replies are broken is CheckError, and the others go on', async () => {
    const org = await newOrg(rollcall, 'broken');
    const all = await subscribe(org, 'all', { conditions: ['*'] });
    const cluster = await enrol(org, 'prod');
    cluster.setFault(
      ({ url }, response) => url.includes('/apiservices') && void response.end('<html>'),
    );
    await untilReason(org, 'prod', 'CheckError', 'APIServicesAvailable');
    const dns = await conditionOf(org, 'prod', 'DNSAvailable');
    expect([dns.status, all.alerts()]).toEqual(['True', []]);
  });
});

test('checks borrow the kept connection, and one that hangs delays no round', async () => {
  const rollcall = await startRollcall({ env: { ...quickChecks, ROLLCALL_PROBE_INTERVAL: '2s' } });
  const cluster = await enrol(rollcall, 'prod');
  const rounds = () => cluster.requests.filter(({ path }) => path === '/readyz').length;
  await expect.poll(rounds).toBeGreaterThan(2);
  const { connections } = cluster;
  await moreLooks(rollcall, 'prod', 5);
  expect(cluster.connections).toBe(connections);

  cluster.setFault(({ url }) => url.includes('/apiservices'));
  await untilReason(rollcall, 'prod', 'CheckError', 'APIServicesAvailable');
  expect(new Set((await roundsOf(rollcall, 'prod')).map(({ reason }) => reason))).toEqual(
    new Set(['Healthy']),
  );
  expect(await reasonsOf(rollcall, 'prod')).toEqual(['Healthy']);
});

test('with no prober, no check stays green', async () => {
  const env = { ...quickChecks, ROLLCALL_STALE_AFTER: '1s', ROLLCALL_PROBE_INTERVAL: '1h' };
  const rollcall = await startRollcall({ roles: 'api,notifier', env });
  await enrol(rollcall, 'prod');
  await untilReason(rollcall, 'prod', 'NotObserved', 'NodesReady');
  for (const type of builtInCheckTypes)
    expect((await conditionOf(rollcall, 'prod', type)).status).toBe('Unknown');
});
