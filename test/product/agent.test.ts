import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { addAgentCluster, podIn, saved, startAgent } from '../support/agent.ts';
import { createCa } from '../support/certificates.ts';
import {
  enrol,
  eventsOf,
  newOrg,
  newToken,
  problem,
  reasonsOf,
  register,
  simulate,
  untilReason,
} from '../support/fleet.ts';
import { callRaw } from '../support/gateway.ts';
import { quickRounds } from '../support/modes.ts';
import { connectRaw } from '../support/raw-tunnel.ts';
import { subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

let rollcall;
beforeAll(async () => {
  rollcall = await startRollcall({ env: quickRounds });
});

const get = async (org, name = 'edge') => (await org.api('GET', `/v1/clusters/${name}`)).body;
const newAgentToken = async (org, body) =>
  (await org.api('POST', '/v1/clusters/edge/agent-token', body)).body.agentToken;
const connect = (token, identity = 'one') => connectRaw(rollcall.url, token, { identity });
const run = async (token, cluster, options = {}) =>
  startAgent(rollcall.url, token, { env: await podIn(cluster), ...options });
const objectsIn = (yaml) => parseAllDocuments(yaml, { version: '1.1' }).map((one) => one.toJS());

test('a cluster waits for its agent with no alert, and is then known as a dialled one is', async () => {
  const org = await newOrg(rollcall, 'story');
  const hook = await subscribe(org, 'all', { conditions: ['*'] });
  const request = { name: 'edge', agent: true };
  expect(
    (await org.api('POST', '/v1/clusters?dryRun=true', request)).body.agentToken,
  ).toBeUndefined();
  const { status, body } = await org.api('POST', '/v1/clusters', request);
  expect([status, body.credential.kind, body.agent]).toEqual([
    201,
    'agent',
    { connected: false, version: null, since: null },
  ]);
  expect(body.conditions[0]).toMatchObject({ status: 'Unknown', reason: 'AgentNotJoined' });
  expect((await org.api('GET', '/v1/clusters/edge/status')).body.reason).toBe('AgentNotJoined');
  expect((await callRaw(org, '/k8s/story/edge/version')).body).toContain('AgentNotJoined');
  expect((await org.api('GET', '/v1/alerts')).body.alerts).toEqual([]);
  expect((await org.api('GET', '/v1/metrics')).body).toContain(
    'not_joined{org="story",cluster="edge"} 1',
  );

  const cluster = await simulate({ nodes: [{}, {}] });
  const agent = await run(body.agentToken, cluster);
  await untilReason(org, 'edge', 'AllNodesReady', 'NodesReady');
  await expect
    .poll(() => get(org))
    .toMatchObject({
      identity: cluster.identity,
      nodes: 2,
      agent: { connected: true, version: (await org.cli(['--version'])).stdout.trim() },
    });
  expect((await org.api('GET', '/v1/clusters')).body.clusters[0].agent.connected).toBe(true);
  expect((await org.cli(['cluster', 'get', 'edge'])).stdout).toMatch(
    /^Agent: .*, connected since/m,
  );

  const again = await org.api('POST', '/v1/clusters', { ...request, labels: { site: 'a' } });
  expect(again.body).toMatchObject({ labels: { site: 'a' }, credential: { generation: 1 } });
  expect(again.body.agentToken).toBeUndefined();
  const seen = JSON.stringify([await eventsOf(org), rollcall.output(), agent.output()]);
  for (const secret of [body.agentToken, cluster.token]) expect(seen).not.toContain(secret);
  expect([await reasonsOf(org, 'edge'), hook.alerts()]).toEqual([
    ['AgentNotJoined', 'Healthy'],
    [],
  ]);

  await org.api('DELETE', '/v1/clusters/edge');
  await expect
    .poll(agent.output)
    .toMatch(/cluster was removed.*refused the agent \(401\): This agent token is not valid/s);
  await expect.poll(() => cluster.openConnections).toBe(0);
});

test("an agent that starts while its API server is down gives that server's reason", async () => {
  const org = await newOrg(rollcall, 'down');
  const cluster = await simulate();
  await cluster.stop();
  await run(await addAgentCluster(org, 'edge'), cluster);
  expect(await untilReason(org, 'edge', 'ConnectionRefused')).toMatchObject({ status: 'False' });

  // Until it has said which cluster it is in, it cannot vouch for one, and passes nothing on.
  cluster.setFault(
    ({ url }, response) => url.includes('kube-system') && response.writeHead(500).end(),
  );
  await cluster.start();
  expect((await untilReason(org, 'edge', 'UnexpectedResponse')).message).toMatch(/which cluster/);
  expect((await callRaw(org, '/k8s/down/edge/api/v1/nodes')).status).toBe(503);
  cluster.setFault();
  await expect
    .poll(async () => (await callRaw(org, '/k8s/down/edge/api/v1/nodes')).status)
    .toBe(200);
  expect((await get(org)).identity).toBe(cluster.identity);
  await untilReason(org, 'edge', 'Healthy');
});

test('an agent that does not know its cluster never speaks over one that does', async () => {
  const org = await newOrg(rollcall, 'unsure');
  const token = await addAgentCluster(org, 'edge');
  const [own, other] = [await simulate(), await simulate()];
  await run(token, own);
  await untilReason(org, 'edge', 'Healthy');
  other.setFault(
    ({ url }, response) => url.includes('kube-system') && response.writeHead(500).end(),
  );
  await run(token, other);
  expect((await callRaw(org, '/k8s/unsure/edge/api/v1/nodes')).status).toBe(200);
  await own.stop();
  await untilReason(org, 'edge', 'ConnectionRefused');
  expect(other.requests.filter(({ url }) => !url.includes('kube-system'))).toEqual([]);
});

test('an odd reply from its API server neither ends the agent nor hangs the caller', async () => {
  const org = await newOrg(rollcall, 'odd');
  const cluster = await simulate();
  const agent = await run(await addAgentCluster(org, 'edge'), cluster);
  await untilReason(org, 'edge', 'Healthy');
  for (const [head, status] of [
    ['200 OK\r\ncontent-length: 0\r\ncontent-disposition: attachment; filename="é€"', 200],
    ['200 OK\r\ncontent-length: 0\r\ntrailer: x-sum', 200],
    ['204 No Content\r\ncontent-length: 5', 204],
    ['304 Not Modified\r\ncontent-length: 5', 304],
    ['101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: x', 502],
  ]) {
    cluster.setFault(({ url, socket }) => url === '/odd' && socket.end(`HTTP/1.1 ${head}\r\n\r\n`));
    expect((await callRaw(org, '/k8s/odd/edge/odd')).status, head).toBe(status);
  }
  expect(agent.output()).not.toContain('disconnected');
});

test("the agent follows its projected token, and reports its API server's certificate", async () => {
  const org = await newOrg(rollcall, 'projected');
  const ca = await createCa();
  const notAfter = new Date(Date.now() + 86_400_000);
  const serverCertificate = await ca.issue({ commonName: 'api', hosts: ['127.0.0.1'], notAfter });
  const cluster = await simulate({ ca, serverCertificate });
  const env = await podIn(cluster);
  await startAgent(rollcall.url, await addAgentCluster(org, 'edge'), { env });
  await untilReason(org, 'edge', 'ServerCertificateExpiring', 'CredentialFresh');
  cluster.setToken('the-next-projected-token');
  await untilReason(org, 'edge', 'Unauthorized');
  await writeFile(join(env.ROLLCALL_SERVICE_ACCOUNT_DIR, 'token'), cluster.token);
  await untilReason(org, 'edge', 'Healthy');
});

test('an older token works until an agent connects with a newer one, or until it is revoked', async () => {
  const org = await newOrg(rollcall, 'tokens');
  const first = await addAgentCluster(org, 'edge');
  const old = await connect(first);
  const second = await newAgentToken(org);
  expect((await connect(first)).status).toBe(101);
  expect((await connect(second, 'elsewhere')).status).toBe(409);
  expect((await connect(first)).status).toBe(101);

  const renewed = await connect(second);
  expect(await old.closed).toMatch(/token has ended/);
  expect(await connect(first)).toMatchObject({ status: 401, code: 'unauthenticated' });
  const third = (await org.cli(['cluster', 'agent-token', 'edge', '--revoke'])).stdout.trim();
  expect((await get(org)).agent.connected).toBe(false);
  await renewed.closed;
  expect([(await connect(second)).status, (await connect(third)).status]).toEqual([401, 101]);
  const rotations = await eventsOf(org, 'type=ClusterRotated');
  expect(rotations.map(({ data }) => data.previous.revoked)).toEqual([undefined, true]);
});

test('an agent takes a new token from its file with no restart, as the user saved it', async () => {
  const org = await newOrg(rollcall, 'file');
  const file = await saved('token', `${await addAgentCluster(org, 'edge')}\n`);
  const env = { ...(await podIn(await simulate())), ROLLCALL_AGENT_TOKEN_FILE: file };
  const agent = await startAgent(`${rollcall.url}/ `, undefined, { env });
  const next = await newAgentToken(org, { revoke: true });
  await expect.poll(agent.output).toContain('(401)');
  await writeFile(file, `\ufeff ${next}\r\n`, 'utf16le');
  await expect.poll(async () => (await get(org)).agent.connected).toBe(true);
});

test("an agent's token opens only its tunnel, and no other token opens one", async () => {
  const org = await newOrg(rollcall, 'only');
  const token = await addAgentCluster(org, 'edge');
  await addAgentCluster(org, 'other');
  for (const path of ['/v1/whoami', '/v1/clusters/edge', '/k8s/only/edge/version', '/apis'])
    expect((await callRaw({ url: org.url, token }, path)).status, path).toBe(401);
  for (const wrong of [org.token, rollcall.token, `${token}x`])
    expect((await connect(wrong)).status).toBe(401);
  await connect(token);
  expect((await get(org, 'other')).agent.connected).toBe(false);

  const editor = await newToken(org, 'editor', 'editor');
  expect(await editor.api('POST', '/v1/clusters/edge/agent-token')).toMatchObject(
    problem(403, 'forbidden'),
  );
  expect(
    (await editor.api('POST', '/v1/clusters', { name: 'edge', agent: true, force: true })).status,
  ).toBe(403);
  expect((await rollcall.api('POST', '/v1/clusters/edge/agent-token')).status).toBe(404);
});

test('an agent in another cluster is refused and says why, until force lets one in', async () => {
  const org = await newOrg(rollcall, 'identity');
  const dialled = await enrol(org, 'prod');
  const token = await addAgentCluster(org, 'edge');
  await (await run(token, dialled, { until: 'already registered as prod' })).kill();
  expect((await get(org)).agent.version).toBeNull();

  const first = await connect(token);
  await (await run(token, await simulate(), { until: 'in another cluster than edge' })).kill();
  expect((await connect(token, '?')).detail).toMatch(/may not read the namespace kube-system/);
  await addAgentCluster(org, 'edge', { force: true });
  // Neither the old agent nor an older token can use the force up.
  expect((await connect(token)).status).toBe(101);
  const newer = await newAgentToken(org);
  expect((await connect(token, 'rebuilt')).status).toBe(409);
  expect((await connect(newer, 'rebuilt')).status).toBe(101);
  await first.closed;
  expect(await connect(newer)).toMatchObject({ code: 'different_cluster' });
  expect((await get(org)).identity).toBe('rebuilt');
});

test('of agents that join at once, one has each identity, and each cluster one identity', async () => {
  const org = await newOrg(rollcall, 'together');
  const tokens = await Promise.all([...'abcdefgh'].map((name) => addAgentCluster(org, name)));
  const admitted = async (tries) =>
    (await Promise.all(tries)).filter(({ status }) => status === 101).length;
  const [twice, ...rest] = tokens;
  expect(
    await Promise.all([
      admitted(['x', 'y', 'z'].map((identity) => connect(twice, identity))),
      admitted(rest.slice(0, 4).map((token) => connect(token, 'same'))),
      admitted(rest.slice(4).map((token, index) => connect(token, `own-${index}`))),
    ]),
  ).toEqual([1, 1, 3]);
});

test('an admin moves a cluster behind an agent and back, and it keeps its identity', async () => {
  const org = await newOrg(rollcall, 'moves');
  const cluster = await enrol(org, 'edge');
  const { uid } = await get(org);
  expect((await org.api('POST', '/v1/clusters/edge/agent-token')).body.detail).toMatch(
    /has no agent/,
  );
  await expect(addAgentCluster(await newToken(org, 'editor', 'editor'), 'edge')).rejects.toThrow(
    'admin',
  );
  const token = await addAgentCluster(org, 'edge');
  await untilReason(org, 'edge', 'AgentNotJoined');
  expect((await connect(token)).status).toBe(409);
  const agent = await run(token, cluster);
  await untilReason(org, 'edge', 'Healthy');

  const { body } = await register(org, 'edge', cluster);
  expect([body.uid, body.agent, body.credential.kind]).toEqual([uid, undefined, 'token']);
  await expect.poll(agent.output).toContain('(401)');
});

test('cluster add prints a manifest and nothing else, with the Secret only when there is a new token', async () => {
  const org = await newOrg(rollcall, 'command');
  const add = (...flags) => org.cli(['cluster', 'add', 'no', '--agent', ...flags]);
  for (const [flags, message] of [
    [[], 'needs --image'],
    [['--image', 'a b'], '--image'],
    [['--image=a', '--agent-url=http://rollcall.test'], 'https'],
    [['--image=a', '--kubeconfig=x'], 'cannot be used with'],
    [['--image=a', '--renew'], '--renew: Renewal needs'],
  ])
    expect(await add(...flags)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  expect((await get(org, 'no')).code).toBe('not_found');

  const first = await add('--image', 'example.test/rollcall:1');
  expect(first.stderr).toMatch(/Warning: .*the pod itself.*--agent-url/);
  const secretIn = ({ stdout }) => objectsIn(stdout).find(({ kind }) => kind === 'Secret');
  const templateIn = ({ stdout }) =>
    objectsIn(stdout).find(({ kind }) => kind === 'Deployment').spec.template;
  expect(templateIn(first).metadata.labels['rollcall/cluster']).toBe('no');
  expect((await connect(secretIn(first).stringData.token)).status).toBe(101);

  const again = await add(
    '--image=next',
    '--agent-url=https://rollcall.test/$(X)',
    '--account-namespace=ops',
  );
  expect([secretIn(again), again.stderr]).toEqual([
    undefined,
    expect.stringMatching(/--rotate\.\n$/),
  ]);
  expect(templateIn(again).spec.containers[0].env[0].value).toBe('https://rollcall.test/$$(X)');
  expect(objectsIn(again.stdout)[0]).toMatchObject({
    kind: 'ServiceAccount',
    metadata: { namespace: 'ops' },
  });
  const rotated = await add('--image=example.test/rollcall:1', '--rotate');
  expect(secretIn(rotated)).not.toEqual(secretIn(first));
  expect(templateIn(rotated)).not.toEqual(templateIn(first));
});

test('a fleet file adds a cluster with an agent, and shows its token once', async () => {
  const org = await newOrg(rollcall, 'fleet');
  const apply = (entry, ...flags) =>
    org.cli(['apply', '-f', '-', ...flags], { input: `clusters: [{ name: edge, ${entry} }]` });
  expect((await apply('agent: true', '--dry-run')).stdout).not.toContain('rca_');
  const [token] = (await apply('agent: true')).stdout.match(/rca_\S+/);
  expect((await apply('agent: true')).stdout).toContain('1 unchanged');
  expect((await apply('agent: true, labels: { a: b }')).stdout).not.toContain('rca_');
  expect((await connect(token)).status).toBe(101);
  expect((await apply('agent: true, inCluster: true')).stderr).toContain('give either');
});
