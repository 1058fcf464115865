import { describe, expect, test } from 'vitest';
import { moreRounds, simulate } from '../support/fleet.ts';
import { quickRounds, serverModes, startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';
import { readyOf, register, statusHistory, waitForReady } from './steps.ts';

/** An API and a prober, started at once on an empty database, with one cluster being probed. */
async function startSplit(mode, settings = {}) {
  const backend = await startBackend(mode);
  const env = { ...backend.env, ...quickRounds, ...settings };
  const [api, prober] = await Promise.all(
    ['api', 'prober'].map((roles) => startRollcall({ env, roles })),
  );
  const cluster = await simulate();
  await register(api, 'prod', cluster.kubeconfig());
  await moreRounds(api, 'prod', 2);
  return { ...backend, env, api, prober, cluster };
}

async function expectAnOutageIsNoticed({ api, cluster }) {
  await moreRounds(api, 'prod');
  await cluster.stop();
  await waitForReady(api, 'prod', 'False', 'ConnectionRefused');
  expect(await statusHistory(api, 'prod')).toEqual(['True', 'False']);
}

describe.each(serverModes)('an API and a prober on %s', (mode) => {
  test('a rotation reaches the prober by its next round', async () => {
    const { api, cluster } = await startSplit(mode, { ROLLCALL_PROBE_INTERVAL: '1s' });
    const old = `Bearer ${cluster.token}`;
    // The old token stays valid, so only the rotation can make the prober give it up.
    cluster.setFault(
      ({ headers, url }, response) =>
        headers.authorization === old && url === '/readyz' && response.end('ok'),
    );
    cluster.setToken('the-second-token');
    await register(api, 'prod', cluster.kubeconfig());
    const rotated = cluster.requests.length;

    await moreRounds(api, 'prod');
    const used = cluster.requests.slice(rotated).map(({ authorization }) => authorization);
    // One round may have been under way.
    expect(new Set(used.slice(1))).toEqual(new Set(['Bearer the-second-token']));
    expect(await statusHistory(api, 'prod')).toEqual(['True']);
  });

  test('Ready is Unknown while no prober runs, dated from the last heartbeat', async () => {
    const { api, prober } = await startSplit(mode, {
      ROLLCALL_STALE_AFTER: '4s',
      ROLLCALL_PROBE_TIMEOUT: '2s',
    });
    await prober.kill();
    await waitForReady(api, 'prod', 'Unknown', 'HeartbeatStale');
    const { heartbeats } = (await api.api('GET', '/v1/clusters/prod/heartbeats')).body;
    expect((await readyOf(api, 'prod')).lastTransitionTime).toBe(heartbeats[0].time);

    await prober.restart();
    await waitForReady(api, 'prod', 'True', 'Healthy');
    expect((await statusHistory(api, 'prod')).slice(-3)).toEqual(['True', 'Unknown', 'True']);
  });

  test('two probers record an outage once, and one covers for the other', async () => {
    const { env, api, prober, cluster } = await startSplit(mode);
    await startRollcall({ env, roles: 'prober' });
    await expectAnOutageIsNoticed({ api, cluster });

    await prober.kill();
    await cluster.start();
    await waitForReady(api, 'prod', 'True', 'Healthy');
    expect(await statusHistory(api, 'prod')).toEqual(['True', 'False', 'True']);
  });

  test('both outlive a crash of PostgreSQL, and say so while it is away', async () => {
    const { postgres, api, cluster } = await startSplit(mode);
    await postgres.kill();
    expect((await api.api('GET', '/livez')).status).toBe(200);
    expect((await api.api('GET', '/readyz')).status).toBe(503);
    expect(await api.api('GET', '/v1/clusters')).toMatchObject({
      status: 503,
      body: { code: 'unavailable' },
    });

    await postgres.start();
    await expect.poll(async () => (await api.api('GET', '/readyz')).status).toBe(200);
    await expectAnOutageIsNoticed({ api, cluster });
  });
});

test('probing resumes after FLUSHALL', async () => {
  const { redis, api, cluster } = await startSplit('PostgreSQL with Redis');
  expect(Number(await redis.command('DBSIZE'))).toBeGreaterThan(0);
  await redis.command('FLUSHALL');
  await expectAnOutageIsNoticed({ api, cluster });
});

test('a cluster registered while Redis is away is probed once it is back, empty', async () => {
  const { redis, api, cluster } = await startSplit('PostgreSQL with Redis');
  await redis.kill();
  await register(api, 'staging', (await simulate()).kubeconfig());

  await redis.start();
  await moreRounds(api, 'staging');
  await expectAnOutageIsNoticed({ api, cluster });
});
