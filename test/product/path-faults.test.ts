import { beforeAll, describe, expect, test } from 'vitest';
import {
  conditionOf,
  enrol,
  moreRounds,
  reasonsOf,
  simulate,
  untilReason,
} from '../support/fleet.ts';
import { startHop } from '../support/hop.ts';
import { quickRounds } from '../support/modes.ts';
import { createProvider } from '../support/providers.ts';
import { startRollcall } from '../support/rollcall.ts';

let rollcall, provider;
beforeAll(async () => {
  provider = await createProvider();
  const env = { ROLLCALL_PROBE_TIMEOUT: '2s', ROLLCALL_STALE_AFTER: '3s' };
  rollcall = await startRollcall({ env: { ...quickRounds, ...env, ...provider.env } });
});

const on = (path, answer) => (request, response) => request.url === path && answer(response);
const untilDropped = (cluster, connections) =>
  expect.poll(() => cluster.connections).toBeGreaterThan(connections);

async function registerThrough(port, name, { caData, token }, fields = {}) {
  const body = { name, static: { server: `https://127.0.0.1:${port}`, caData, token }, ...fields };
  expect((await rollcall.api('POST', '/v1/clusters', body)).status).toBe(201);
  await moreRounds(rollcall, name, 2);
}

describe('a healthy cluster stays True', () => {
  test('when the replica on its kept connection is sick, and a new one reaches another', async () => {
    const sick = await simulate();
    const well = await simulate({ token: sick.token, identity: sick.identity });
    let serving = sick;
    await registerThrough(await (await startHop()).route(() => serving.port), 'replicas', sick);
    serving = well;
    sick.setFault('readyz-failing');
    await untilDropped(well, 0);
    await moreRounds(rollcall, 'replicas', 4);
    expect(await reasonsOf(rollcall, 'replicas')).toEqual(['Healthy']);
  });

  test('when each answer takes over half of the timeout, and a connection is reset', async () => {
    const cluster = await simulate();
    const hop = await startHop();
    await registerThrough(await hop.route(cluster.port), 'slow', cluster);
    hop.set({ roundTripMs: 1100 });
    hop.dropConnections();
    await moreRounds(rollcall, 'slow', 4);
    expect(await reasonsOf(rollcall, 'slow')).toEqual(['Healthy']);
  });

  test('when /version is throttled on a new connection', async () => {
    const cluster = await enrol(rollcall, 'version');
    cluster.setFault(on('/version', (response) => response.writeHead(429).end()));
    await cluster.stop();
    await cluster.start();
    await moreRounds(rollcall, 'version', 5);
    expect(await reasonsOf(rollcall, 'version')).toEqual(['Healthy']);
  });
});

test('429 for everything is Throttled, and the cluster is left alone for as long as it asks', async () => {
  const cluster = await enrol(rollcall, 'throttled');
  const asked = [];
  cluster.setFault((_, response) => {
    asked.push(Date.now());
    response.writeHead(429, { 'retry-after': '5' }).end();
  });
  expect(await untilReason(rollcall, 'throttled', 'Throttled')).toMatchObject({
    status: 'Unknown',
  });
  await expect.poll(() => asked.length).toBe(2);
  expect(asked[1] - asked[0]).toBeGreaterThanOrEqual(4990);
  cluster.setFault(undefined);
  await untilReason(rollcall, 'throttled', 'Healthy');
  // The pause was longer than the limit for staleness.
  expect(await reasonsOf(rollcall, 'throttled')).toEqual(['Healthy', 'Throttled', 'Healthy']);
});

test('failures that alternate between False and Unknown leave True', async () => {
  const cluster = await enrol(rollcall, 'mixed');
  let count = 0;
  cluster.setFault((_, response) => response.writeHead(count++ % 2 ? 429 : 401).end());
  await expect.poll(async () => (await conditionOf(rollcall, 'mixed')).status).not.toBe('True');
});

test('a /readyz that hangs while /version answers is the control plane', async () => {
  const cluster = await enrol(rollcall, 'sick', { probe: { timeout: '1s' } });
  cluster.setFault(on('/readyz', () => {}));
  await untilReason(rollcall, 'sick', 'ControlPlaneUnhealthy');
});

test('each confirmation of a failing plugin runs it again', async () => {
  const cluster = await simulate();
  const { server, caData, token } = cluster;
  await provider.give(token);
  const body = { name: 'plugin', credentialProvider: { name: 'cloud', server, caData } };
  expect((await rollcall.api('POST', '/v1/clusters', body)).status).toBe(201);
  const runs = (await provider.runs()).length;
  await provider.give('fail');
  cluster.setToken('another');
  await untilReason(rollcall, 'plugin', 'CredentialUnavailable');
  expect((await provider.runs()).length - runs).toBeGreaterThanOrEqual(3);
});
