import { expect } from 'vitest';
import { createCa } from './certificates.ts';
import { defer } from './cleanup.ts';
import { clientOf } from './rollcall.ts';
import { startSimulatedCluster } from './simulated-cluster.ts';
import { registerKubeconfig, throughAgent } from './ways.ts';

let shared;

/** A simulated cluster that ends with the test. All share one CA, which makes them quick to start. */
export async function simulate(options = {}) {
  shared ??= createCa().then(async (ca) => ({
    ca,
    serverCertificate: await ca.issue({ commonName: 'kube-apiserver', hosts: ['127.0.0.1'] }),
  }));
  const cluster = await startSimulatedCluster({ ...(await shared), ...options });
  defer(cluster.stop);
  return cluster;
}

export const register = (rollcall, name, cluster, fields = {}, options = {}) =>
  registerKubeconfig(rollcall, { name, kubeconfig: cluster.kubeconfig(), ...fields }, options);

/** Registers a new simulated cluster, and returns it. */
export async function enrol(rollcall, name, fields = {}, options = {}) {
  const cluster = await simulate(options);
  const { status, body } = await register(rollcall, name, cluster, fields);
  expect(status, body.detail).toBe(201);
  return cluster;
}

export async function conditionOf(rollcall, name, type = 'Ready') {
  const { body } = await rollcall.api('GET', `/v1/clusters/${name}`);
  return body.conditions?.find((condition) => condition.type === type);
}

export async function untilReason(rollcall, name, reason, type = 'Ready') {
  await expect.poll(async () => (await conditionOf(rollcall, name, type))?.reason).toBe(reason);
  return conditionOf(rollcall, name, type);
}

export const eventsOf = async (rollcall, query = '') =>
  (await rollcall.api('GET', `/v1/events?limit=1000&${query}`)).body.events;

/** The reasons that a condition has had, oldest first. Through an agent, from when it joined. */
export const reasonsOf = async (rollcall, name, type = 'Ready') =>
  (await eventsOf(rollcall, `cluster=${name}&type=ClusterConditionChanged`))
    .filter((event) => event.data.type === type)
    .map((event) => event.data.reason)
    .slice(throughAgent && type === 'Ready' ? 1 : 0);

/** A cluster's recent rounds, newest first. Through an agent, from when it joined. */
export const roundsOf = async (rollcall, name) =>
  (await rollcall.api('GET', `/v1/clusters/${name}/heartbeats`)).body.heartbeats.filter(
    ({ reason }) => reason !== 'AgentNotJoined',
  );

/** Waits until this many more rounds are recorded. */
export async function moreRounds(rollcall, name, count = 3) {
  const path = `/v1/clusters/${name}/heartbeats?since=${new Date().toISOString()}`;
  await expect
    .poll(async () => (await rollcall.api('GET', path)).body.heartbeats.length)
    .toBeGreaterThanOrEqual(count);
}

/** Waits until this many more looks of a cluster's checks are recorded. */
export async function moreLooks(rollcall, name, count = 3) {
  const seen = new Set();
  const look = async () =>
    seen.add((await conditionOf(rollcall, name, 'NodesReady')).lastHeartbeatTime).size;
  await expect.poll(look).toBeGreaterThan(count);
}

/** The same server, called with another token. */
export const holding = (rollcall, token) => clientOf(rollcall.url, token);

export async function newOrg(rollcall, name, allowedCidrs = ['127.0.0.0/8']) {
  const { body } = await rollcall.api('POST', '/v1/orgs', { name, allowedCidrs });
  return holding(rollcall, body.token);
}

export async function newToken(rollcall, name, role, fields = {}) {
  const { body } = await rollcall.api('POST', '/v1/tokens', { name, role, ...fields });
  return holding(rollcall, body.token);
}

export const problem = (status, code, detail = '') => ({
  status,
  headers: { 'content-type': 'application/problem+json' },
  body: { status, code, detail: expect.stringMatching(detail) },
});
