// One installation under test: its processes and stores, its orgs, and the path to their clusters.
import { expect } from 'vitest';
import { addAgentCluster, podIn, startAgent } from '../support/agent.ts';
import { createCa } from '../support/certificates.ts';
import { startDns } from '../support/dns.ts';
import { holding, newOrg, simulate, untilReason } from '../support/fleet.ts';
import { startFloatingAddress } from '../support/floating-address.ts';
import { startHop } from '../support/hop.ts';
import { startBackend } from '../support/modes.ts';
import { startPgBouncer } from '../support/pgbouncer.ts';
import { freePort } from '../support/processes.ts';
import { subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';
import { emptyHistory } from './checker.ts';
import { diceOf } from './dice.ts';

const ROLES = ['api', 'prober', 'notifier', 'bridge'];
const ORGS = ['default', 'blue', 'green'];
const STEADY_CLUSTERS = Array.from({ length: 10 }, (_, index) => `steady-${index}`);

export const PROBE_TIMEOUT_MS = 2000;
export const STALE_AFTER_MS = 5000;

const ca = await createCa();
const serverCertificate = await ca.issue({ commonName: 'api', hosts: ['*.clusters.test'] });

/** A simulated cluster that is known by any name under `clusters.test`. */
export const simulateNamed = async (options = {}) =>
  simulate({ ca, serverCertificate, port: await freePort(), ...options });

async function register({ name: org, apis }, name: string, { caData, token }, port: number) {
  const server = `https://${name}-${org}.clusters.test:${port}`;
  const request = { name, static: { server, caData, token } };
  const { status, body } = await apis[0].api('POST', '/v1/clusters', request);
  expect(status, body.detail).toBe(201);
}

/** Agents that reach either API replica, through the hop. */
async function joinThroughAgents(org, name: string, cluster, count: number, url: string) {
  const token = await addAgentCluster(org.apis[0], name);
  const server = `https://api.clusters.test:${cluster.port}`;
  const env = { ...(await startDns()).env, ...(await podIn({ ...cluster, server })) };
  const agents = await Promise.all(
    Array.from({ length: count }, () => startAgent(url, token, { env })),
  );
  await untilReason(org.apis[0], name, 'Healthy');
  return agents;
}

/**
 * Every org has the same cluster names, so a result that reaches the wrong org is a false alarm.
 * All but `flaky` of the first org lie behind the hop. `balanced` has two replicas. `edge` has
 * two agents in the first org and one in the others, and `flaky` has one in the last.
 */
async function startOrg(name: string, replicas, hop) {
  const { token } = name === 'default' ? replicas[0] : await newOrg(replicas[0], name);
  const apis = replicas.map((replica) => holding(replica, token));
  const org = { name, apis, history: emptyHistory(name), hook: await subscribe(apis[0], 'pager') };

  for (const steady of STEADY_CLUSTERS) {
    const cluster = await simulateNamed();
    await register(org, steady, cluster, await hop.route(cluster.port));
  }
  const flaky = await simulateNamed();
  let turn = 0;
  const anyReplica = () => Number(replicas[turn++ % 2].env.ROLLCALL_PORT);
  const url = `http://127.0.0.1:${await hop.route(anyReplica)}`;
  if (name === 'green') await joinThroughAgents(org, 'flaky', flaky, 1, url);
  else
    await register(
      org,
      'flaky',
      flaky,
      name === 'default' ? flaky.port : await hop.route(flaky.port),
    );
  const agents = await joinThroughAgents(
    org,
    'edge',
    await simulateNamed(),
    name === 'default' ? 2 : 1,
    url,
  );

  const first = await simulateNamed();
  const balanced = [first, await simulateNamed({ token: first.token, identity: first.identity })];
  await register(org, 'balanced', first, await hop.route(() => balanced[0].port));
  return { ...org, flaky, balanced, agents, healthy: [...STEADY_CLUSTERS, 'balanced'] };
}

/** With `floatingRedis`, Redis is reached at an address that a failover can move. */
export async function startSystem(seed: number, { floatingRedis }) {
  const backend = await startBackend('PostgreSQL with Redis');
  const pooler = seed % 2 === 1 && (await startPgBouncer(backend.database.url));
  const [hop, dns] = [await startHop(), await startDns()];
  const redisAddress = await startFloatingAddress(backend.redis.port);
  const env = {
    ...backend.env,
    ...(floatingRedis && { REDIS_URL: `redis://127.0.0.1:${redisAddress.port}` }),
    ...dns.env,
    ...(pooler && { DATABASE_URL: pooler.url }),
    ROLLCALL_PROBE_INTERVAL: '500ms',
    ROLLCALL_PROBE_TIMEOUT: `${PROBE_TIMEOUT_MS}ms`,
    ROLLCALL_STALE_AFTER: `${STALE_AFTER_MS}ms`,
  };
  // Each prober has a location, with a resolver of its own.
  const locations = await Promise.all(
    ['east', 'west'].map(async (name) => ({ name, dns: await startDns() })),
  );
  const inLocation = ({ name, dns }) => ({ ...env, ...dns.env, ROLLCALL_LOCATION: name });
  const pair = (role: string) =>
    Promise.all(
      locations.map((location) =>
        startRollcall({ roles: role, env: role === 'prober' ? inLocation(location) : env }),
      ),
    );
  const resolvers = [dns, ...locations.map((location) => location.dns)];
  const roles = Object.fromEntries(
    await Promise.all(ROLES.map(async (role) => [role, await pair(role)])),
  );
  const orgs = await Promise.all(ORGS.map((name) => startOrg(name, roles.api, hop)));
  // What concerns the whole installation is recorded with the first org.
  const [{ history }] = orgs;
  return {
    ...backend,
    pooler,
    redisAddress,
    hop,
    resolvers,
    locations,
    startProber: () => startRollcall({ roles: 'prober', env: inLocation(locations[0]) }),
    roles,
    orgs,
    history,
    dice: diceOf(`${seed}`),
  };
}
