import { beforeAll, describe, expect, test } from 'vitest';
import {
  conditionOf,
  enrol,
  eventsOf,
  moreRounds,
  reasonsOf,
  register,
  roundsOf,
  untilReason,
} from '../support/fleet.ts';
import { quickChecks } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';
import { testDialled } from '../support/ways.ts';

const quick = { ROLLCALL_PROBE_INTERVAL: '200ms', ROLLCALL_PROBE_TIMEOUT: '2s' };

describe('a running prober', () => {
  let rollcall;
  beforeAll(async () => {
    rollcall = await startRollcall({
      env: { ...quick, ...quickChecks, ROLLCALL_INVENTORY_INTERVAL: '1s' },
    });
  });
  const remove = (name) => rollcall.api('DELETE', `/v1/clusters/${name}`);

  test('a cluster that stops turns False, comes back True, and its history shows both', async () => {
    const cluster = await enrol(rollcall, 'story');
    await cluster.stop();
    const down = await untilReason(rollcall, 'story', 'ConnectionRefused');
    await cluster.start();
    const up = await untilReason(rollcall, 'story', 'Healthy');

    expect([down.status, up.status]).toEqual(['False', 'True']);
    expect(await reasonsOf(rollcall, 'story')).toEqual(['Healthy', 'ConnectionRefused', 'Healthy']);
    const changes = (await eventsOf(rollcall, 'cluster=story')).filter(
      (e) => e.data.type === 'Ready',
    );
    expect(changes[0].data.previous).toBeNull();
    expect(changes.at(-1)).toMatchObject({
      actor: 'system:prober',
      data: {
        lastTransitionTime: up.lastTransitionTime,
        previous: { status: 'False', lastTransitionTime: down.lastTransitionTime },
      },
    });
    await remove('story');
  });

  test('one or two failed rounds change nothing but the heartbeat', async () => {
    const cluster = await enrol(rollcall, 'blip');
    const before = await conditionOf(rollcall, 'blip');
    const failures = async () => (await roundsOf(rollcall, 'blip')).filter(({ ok }) => !ok);
    for (const [rounds, total] of [
      [1, 1],
      [2, 3],
      [2, 5],
    ]) {
      cluster.failNext(rounds);
      await expect.poll(failures).toHaveLength(total);
      await moreRounds(rollcall, 'blip', 2);
    }

    const after = await conditionOf(rollcall, 'blip');
    expect(after.lastTransitionTime).toBe(before.lastTransitionTime);
    expect(after.lastHeartbeatTime > before.lastHeartbeatTime).toBe(true);
    expect(await reasonsOf(rollcall, 'blip')).toEqual(['Healthy']);

    cluster.failNext(3);
    await expect
      .poll(() => reasonsOf(rollcall, 'blip'))
      .toEqual(['Healthy', 'ControlPlaneUnhealthy', 'Healthy']);
    await remove('blip');
  });

  test.each([
    ['hang', 'Timeout'],
    ['drip', 'Timeout'],
    ['redirect', 'UnexpectedResponse'],
    ['html', 'UnexpectedResponse'],
    ['reset', 'ConnectionReset'],
    ['forbidden', 'Forbidden'],
    ['readyz-failing', 'ControlPlaneUnhealthy'],
  ])('the fault %s gives the reason %s', async (fault, reason) => {
    const cluster = await enrol(rollcall, fault);
    await rollcall.api('PATCH', `/v1/clusters/${fault}`, { probe: { timeout: '300ms' } });
    cluster.setFault(fault);
    expect(await untilReason(rollcall, fault, reason)).toMatchObject({ status: 'False' });
    expect(cluster.requests.map(({ path }) => path)).not.toContain('/redirected');
    await remove(fault);
  });

  test('a new reason under the same status keeps the transition time', async () => {
    const cluster = await enrol(rollcall, 'reasons');
    cluster.setToken('another');
    const first = await untilReason(rollcall, 'reasons', 'Unauthorized');
    await cluster.stop();
    const second = await untilReason(rollcall, 'reasons', 'ConnectionRefused');
    expect(second.lastTransitionTime).toBe(first.lastTransitionTime);
    await remove('reasons');
  });

  testDialled('a rotation takes effect with no restart', async () => {
    const cluster = await enrol(rollcall, 'rotated');
    cluster.setToken('the-second-token');
    await untilReason(rollcall, 'rotated', 'Unauthorized');
    expect((await register(rollcall, 'rotated', cluster)).body.credential.generation).toBe(2);
    await untilReason(rollcall, 'rotated', 'Healthy');
    await remove('rotated');
  });

  test('inventory and NodesReady follow the nodes', async () => {
    const cluster = await enrol(rollcall, 'nodes');
    const { position } = (await eventsOf(rollcall, 'cluster=nodes')).at(-1);
    cluster.setNodes([{ nvidiaGpu: 8 }, { amdGpu: 2, ready: false }]);
    expect(await untilReason(rollcall, 'nodes', 'NodesNotReady', 'NodesReady')).toMatchObject({
      status: 'False',
      message: '1 of 2 nodes are not ready: node-1.',
    });
    await expect
      .poll(() =>
        eventsOf(rollcall, `cluster=nodes&type=ClusterInventoryChanged&after=${position}`),
      )
      .toMatchObject([
        { data: { nodes: 2, nvidiaGpu: 8, amdGpu: 2, previous: { nodes: 1, nvidiaGpu: 0 } } },
      ]);
    await remove('nodes');
  });

  testDialled('taking a range from an org closes its kept connections', async () => {
    const { body: org } = await rollcall.api('POST', '/v1/orgs', {
      name: 'lent',
      allowedCidrs: ['127.0.0.0/8'],
    });
    const tenant = {
      api: (method, path, body) => rollcall.api(method, path, body, { token: org.token }),
    };
    const cluster = await enrol(tenant, 'inside');
    await moreRounds(tenant, 'inside', 1);
    await rollcall.api('PATCH', '/v1/orgs/lent', { allowedCidrs: [] });
    await untilReason(tenant, 'inside', 'AddressNotAllowed');
    expect(cluster.openConnections).toBe(0);
  });
});

test('steady rounds ask /readyz over one kept connection, and append nothing', async () => {
  const rollcall = await startRollcall({ env: quick });
  const cluster = await enrol(rollcall, 'steady');
  await moreRounds(rollcall, 'steady', 2);
  const { connections } = cluster;
  const events = await eventsOf(rollcall);
  cluster.requests.length = 0;

  await moreRounds(rollcall, 'steady', 5);
  expect(cluster.connections).toBe(connections);
  expect([...new Set(cluster.requests.map(({ path }) => path))]).toEqual(['/readyz']);
  expect(await eventsOf(rollcall)).toEqual(events);

  await rollcall.api('DELETE', '/v1/clusters/steady');
  await expect.poll(() => cluster.openConnections).toBe(0);
});

test('an unconfirmed change is called again before the interval is up', async () => {
  const rollcall = await startRollcall();
  const cluster = await enrol(rollcall, 'prompt');
  await cluster.stop();
  await untilReason(rollcall, 'prompt', 'ConnectionRefused');
  const heartbeats = await roundsOf(rollcall, 'prompt');
  const starts = heartbeats.filter(({ ok }) => !ok).map(({ time }) => Date.parse(time));
  expect(starts[0] - starts[2]).toBeLessThan(2 * 5000 - 1000);
});

test('a restart repeats no transition, and with no prober every condition that needs one is Unknown', async () => {
  const rollcall = await startRollcall({ env: quick });
  await enrol(rollcall, 'up');
  await (await enrol(rollcall, 'down')).stop();
  await untilReason(rollcall, 'down', 'ConnectionRefused');
  const events = await eventsOf(rollcall);

  await rollcall.kill();
  await rollcall.restart();
  await moreRounds(rollcall, 'down', 4);
  expect(await eventsOf(rollcall)).toEqual(events);

  await rollcall.restart({
    ROLLCALL_ROLES: 'api',
    ROLLCALL_STALE_AFTER: '1s',
    ...quickChecks,
  });
  const stale = await untilReason(rollcall, 'up', 'HeartbeatStale');
  expect(stale).toMatchObject({ status: 'Unknown', lastTransitionTime: stale.lastHeartbeatTime });
  await untilReason(rollcall, 'up', 'NotObserved', 'NodesReady');

  await rollcall.restart({ ROLLCALL_ROLES: undefined });
  await untilReason(rollcall, 'up', 'Healthy');
  await untilReason(rollcall, 'up', 'AllNodesReady', 'NodesReady');
  await untilReason(rollcall, 'down', 'ConnectionRefused');
});

test('heartbeats are newest first, and end at their retention', async () => {
  const rollcall = await startRollcall({ env: { ...quick, ROLLCALL_HEARTBEAT_RETENTION: '2s' } });
  await enrol(rollcall, 'beats');
  const list = async (query = '') =>
    (await rollcall.api('GET', `/v1/clusters/beats/heartbeats${query}`)).body.heartbeats;
  await moreRounds(rollcall, 'beats', 3);
  const three = await list('?limit=3');
  expect(three).toEqual(
    Array(3).fill({
      type: 'ClusterHeartbeat',
      time: expect.any(String),
      ok: true,
      reason: 'Healthy',
      latencyMs: expect.any(Number),
    }),
  );
  expect(three[0].time > three[1].time && three[1].time > three[2].time).toBe(true);
  await expect.poll(async () => (await list()).at(-1)?.time > three[0].time).toBe(true);
});
