import { describe, expect, test } from 'vitest';
import { followFleet, RollcallClient } from '#client';
import { startBrowser } from '../support/browser.ts';
import { defer } from '../support/cleanup.ts';
import {
  conditionOf,
  enrol,
  moreRounds,
  newToken,
  reasonsOf,
  untilReason,
} from '../support/fleet.ts';
import { startFloatingAddress } from '../support/floating-address.ts';
import { errorLines, logLines } from '../support/log-lines.ts';
import { quickRounds, serverModes, startBackend } from '../support/modes.ts';
import { startStandby } from '../support/postgres.ts';
import { subscribe } from '../support/receivers.ts';
import { startRedis } from '../support/redis.ts';
import { runCli, startRollcall } from '../support/rollcall.ts';

const soonStale = { ...quickRounds, ROLLCALL_STALE_AFTER: '9s', ROLLCALL_PROBE_TIMEOUT: '2s' };
const PROFILES = '/apis/multicluster.x-k8s.io/v1alpha1/namespaces/default/clusterprofiles';

const readiness = async (server) => (await server.api('GET', '/readyz')).status;
const untilReadiness = (server, status) => expect.poll(() => readiness(server)).toBe(status);

/** An API, and a process with the other roles, that watch the clusters `alive` and `dead`. */
async function startSystem(env) {
  const [api, prober] = await Promise.all(
    ['api', 'prober,notifier'].map((roles) =>
      startRollcall({ env: { ...soonStale, ...env }, roles }),
    ),
  );
  await enrol(api, 'alive');
  const dead = await enrol(api, 'dead');
  const pager = await subscribe(api, 'pager');
  await moreRounds(api, 'dead');
  return { api, prober, dead, pager };
}

/** The real outage is reported, and nothing else is. */
async function expectQuietRecovery({ api, prober, pager }) {
  await untilReadiness(prober, 200);
  await untilReason(api, 'dead', 'ConnectionRefused');
  await untilReason(api, 'alive', 'Healthy');
  await moreRounds(api, 'alive', 10);
  expect(await reasonsOf(api, 'alive')).toEqual(['Healthy']);
  expect(await reasonsOf(api, 'dead')).toEqual(['Healthy', 'ConnectionRefused']);
  await expect.poll(pager.alerts).toEqual(['trigger dead']);
  expect([...errorLines(api), ...errorLines(prober)]).toEqual([]);
}

async function setReadOnly(postgres, value: 'on' | 'off') {
  await postgres.admin(`alter system set default_transaction_read_only = ${value}`);
  await postgres.admin('select pg_reload_conf()');
}

/** Ready of each cluster, as a program that follows the fleet has it. */
function follow({ url, token }) {
  const stop = new AbortController();
  const seen = { ready: [] };
  const following = (async () => {
    const client = new RollcallClient({ url, token });
    for await (const { fleet } of followFleet(client, { signal: stop.signal }))
      seen.ready = [...fleet.values()].map(({ conditions }) => conditions[0].status);
  })();
  defer(() => (stop.abort(), following));
  return () => seen.ready;
}

describe.each(serverModes)('on %s', (mode) => {
  test('while the database is read-only no read stays True, and recovery is quiet', async () => {
    const { postgres, env } = await startBackend(mode);
    const system = await startSystem(env);
    const { api, prober, dead } = system;
    const viewer = await newToken(api, 'viewer', 'viewer');
    const read = async (path) => (await viewer.api('GET', path)).body;
    const followed = follow(viewer);
    const { position } = await read('/v1/clusters');
    const informer = await fetch(`${api.url}${PROFILES}?watch=true&resourceVersion=${position}`, {
      headers: { authorization: `Bearer ${viewer.token}` },
    });

    await setReadOnly(postgres, 'on');
    await untilReadiness(prober, 503);
    await dead.stop();
    await expect.poll(followed).toEqual(['Unknown', 'Unknown']);

    expect(await readiness(api)).toBe(200);
    const ready = await conditionOf(viewer, 'dead');
    expect(ready).toMatchObject({
      status: 'Unknown',
      reason: 'HeartbeatStale',
      message: expect.stringContaining('no writes'),
      lastTransitionTime: ready.lastHeartbeatTime,
    });
    expect((await read('/v1/clusters?ready=True')).clusters).toEqual([]);
    expect((await read('/v1/clusters?ready=Unknown')).clusters).toHaveLength(2);
    expect((await read(`${PROFILES}/dead`)).status.conditions[0].status).toBe('Unknown');
    expect((await read(PROFILES)).items[0].status.conditions[0].status).toBe('Unknown');
    expect(await informer.text()).toContain('"code":410');
    expect(await read('/v1/metrics')).toContain(
      'cluster="dead",condition="Ready",status="True"} 0',
    );
    expect((await viewer.cli(['cluster', 'list'])).stdout).toMatch(/^dead +Unknown/m);
    expect((await read('/v1/alerts')).alerts).toMatchObject([
      { condition: 'Probing', message: expect.stringContaining('no writes') },
    ]);

    await setReadOnly(postgres, 'off');
    await expectQuietRecovery(system);
    await expect.poll(followed).toEqual(['True', 'False']);
  });

  test('a failover through a standby needs no restart, and recovery is quiet', async () => {
    const { postgres, env } = await startBackend(mode);
    const address = await startFloatingAddress(postgres.port);
    const DATABASE_URL = env.DATABASE_URL.replace(`:${postgres.port}`, `:${address.port}`);
    const system = await startSystem({ ...env, DATABASE_URL });
    const [demoted, promoted] = [await startStandby(postgres), await startStandby(postgres)];

    address.target = demoted.port;
    await postgres.kill();
    await system.dead.stop();
    await untilReason(system.api, 'dead', 'HeartbeatStale');
    expect(await readiness(system.prober)).toBe(503);

    // The connections to the first standby stay open, and it stays read-only.
    await promoted.admin('select pg_promote()');
    address.target = promoted.port;
    await expectQuietRecovery(system);
  });
});

test('an open console stops showing green while the database is read-only', async () => {
  const { postgres, env } = await startBackend('PostgreSQL');
  const rollcall = await startRollcall({ env: { ...env, ...soonStale } });
  await enrol(rollcall, 'prod');
  const browse = await startBrowser();
  const { page } = await browse(`${rollcall.url}/#token=${rollcall.token}`);
  const sees = () => expect.poll(() => page.locator('body').innerText());
  await sees().toContain('prod');

  await setReadOnly(postgres, 'on');
  await sees().toMatch(/Rollcall is blind to 1 cluster.*HeartbeatStale/s);
  expect(await readiness(rollcall)).toBe(503);
  await setReadOnly(postgres, 'off');
  await sees().not.toContain('HeartbeatStale');
});

test('jobs run again after Redis is demoted, on a new primary or on the same one', async () => {
  const { env, redis: first } = await startBackend('PostgreSQL with Redis');
  const second = await startRedis();
  const address = await startFloatingAddress(first.port);
  const system = await startSystem({
    ...env,
    REDIS_URL: `redis://127.0.0.1:${address.port}`,
    ROLLCALL_STALE_AFTER: '1m',
  });
  const { api, prober, dead } = system;

  await first.command('REPLICAOF', '127.0.0.1', String(second.port));
  await expect.poll(prober.output).toContain('READONLY');
  expect(await readiness(prober)).toBe(503);
  address.target = second.port;
  await untilReadiness(prober, 200);
  await moreRounds(api, 'alive', 10);

  await first.command('REPLICAOF', 'NO', 'ONE');
  await second.command('REPLICAOF', '127.0.0.1', String(first.port));
  await untilReadiness(prober, 503);
  await dead.stop();
  await second.command('REPLICAOF', 'NO', 'ONE');
  await expectQuietRecovery(system);
});

test('Redis in cluster mode stops the start, with the reason', async () => {
  const { env } = await startBackend('PostgreSQL');
  const redis = await startRedis('--cluster-enabled', 'yes');
  await redis.command('CLUSTER', 'ADDSLOTSRANGE', '0', '16383');
  const api = await startRollcall({ env, roles: 'api' });
  await api.stop();
  expect(await runCli(['serve'], { env: { ...api.env, REDIS_URL: redis.url } })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Redis runs in cluster mode.*REDIS_URL/),
  });
});

test.each(serverModes)(
  'with 24 partitions on %s, a restart of it logs no warning of Node',
  async (mode) => {
    const { env, postgres, redis } = await startBackend(mode);
    const rollcall = await startRollcall({
      env: { ...env, ...quickRounds, ROLLCALL_PARTITION_COUNT: '24' },
    });
    await enrol(rollcall, 'prod');
    await moreRounds(rollcall, 'prod');
    await (redis ?? postgres).kill();
    await expect.poll(rollcall.output).toContain('not available');
    await (redis ?? postgres).start();
    await untilReadiness(rollcall, 200);
    await moreRounds(rollcall, 'prod');
    await rollcall.stop();
    expect(logLines(rollcall).filter(({ msg }) => msg === 'process warning')).toEqual([]);
    expect(errorLines(rollcall)).toEqual([]);
  },
);
