// One agent, as the command runs it: its rate beside the gateway's own, and its memory under strain.
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { addAgentCluster, podIn, saved, startAgent } from '../test/support/agent.ts';
import { simulate } from '../test/support/fleet.ts';
import { openRaw } from '../test/support/gateway.ts';
import { startKubernetes } from '../test/support/kubernetes.ts';
import { startBackend } from '../test/support/modes.ts';
import { startRollcall } from '../test/support/rollcall.ts';
import { withCleanup } from '../test/support/cleanup.ts';
import { callerOf } from './support/caller.ts';
import { scrape } from './support/deployment.ts';
import { atLeast, atMost, forEach, percentile, ratePerSecond, round } from './support/figures.ts';
import { memoryMb } from './support/usage.ts';

const MAPS = '/api/v1/namespaces/default/configmaps';

/** An agent that dials the TLS port, and trusts Rollcall's CA, as the manifest has it. */
async function join(rollcall, name: string, cluster, fields = {}) {
  const ROLLCALL_CA_FILE = await saved('ca.crt', atob(await rollcall.caData()));
  const env = { ...(await podIn(cluster)), ROLLCALL_CA_FILE };
  return startAgent(rollcall.tlsUrl, await addAgentCluster(rollcall, name, fields), { env });
}

async function compareLists(rollcall) {
  const kubernetes = await startKubernetes();
  await forEach([...Array(100).keys()], 8, (index) =>
    kubernetes.api('POST', MAPS, {
      metadata: { name: `map-${index}` },
      data: { text: 'x'.repeat(1000) },
    }),
  );
  await rollcall.api('POST', '/v1/clusters', {
    name: 'direct',
    kubeconfig: kubernetes.kubeconfig(),
  });
  await join(
    rollcall,
    'tunnelled',
    { ...kubernetes, token: kubernetes.tokens.admin },
    { force: true },
  );
  const call = callerOf(rollcall.url, rollcall.token);
  const rateOf = (name) => ratePerSecond(() => call(`/k8s/default/${name}${MAPS}`));
  const pairs = [];
  while (pairs.length < 3) pairs.push([await rateOf('tunnelled'), await rateOf('direct')]);
  for (const name of ['direct', 'tunnelled']) await rollcall.api('DELETE', `/v1/clusters/${name}`);
  return atLeast(
    "List 100 ConfigMaps, over the gateway's direct rate",
    percentile(
      pairs.map(([own, direct]) => own / direct),
      0.5,
    ),
    0.7,
    '×',
    `median of ${pairs.map((pair) => pair.map(round).join(' against ')).join(', ')}/s`,
  );
}

async function stall(rollcall) {
  const cluster = await simulate();
  const agent = await join(rollcall, 'stalled', cluster, { probe: { interval: '1s' } });
  const megabyte = Buffer.alloc(1e6, 'x');
  cluster.setFault(
    ({ url }, response) =>
      url === '/long' && Readable.from(Array(500).fill(megabyte)).pipe(response),
  );
  await sleep(10_000);
  const memory = () => [rollcall, agent].map(({ pid }) => memoryMb(pid));
  const [before, since] = [memory(), new Date().toISOString()];
  const { response } = await openRaw(rollcall, '/k8s/default/stalled/long');
  await sleep(30_000);
  const [server, own] = memory().map((now, index) => Math.max(0, now - before[index]));
  const { heartbeats } = (
    await rollcall.api('GET', `/v1/clusters/stalled/heartbeats?since=${since}`)
  ).body;
  const rounds = heartbeats.map(({ ok, latencyMs }) => (ok ? latencyMs : Infinity));
  let bytes = 0;
  for await (const chunk of response) bytes += chunk.length;
  if (bytes !== 500e6 || rounds.length < 25)
    throw new Error(`${bytes} bytes and ${rounds.length} rounds arrived.`);
  await rollcall.api('DELETE', '/v1/clusters/stalled');
  return [
    atMost(
      'A reader stalls on 500 MB for 30 s: the slowest round',
      Math.max(...rounds),
      1000,
      ' ms',
      `of ${rounds.length}`,
    ),
    atMost('Its memory in the server', server, 20, ' MB'),
    atMost(
      'Its memory in the agent',
      own,
      20,
      ' MB',
      `peak ${round(memoryMb(agent.pid, 'VmHWM'))} MB in all, once it reads on`,
    ),
  ];
}

async function wear(rollcall, requests: number) {
  const cluster = await simulate();
  const agent = await join(rollcall, 'worn', cluster, { probe: { interval: '1h' } });
  const idle = memoryMb(agent.pid);
  const body = Buffer.alloc(10_000, 'x');
  cluster.setFault(({ url }, response) => {
    cluster.requests.length = 0;
    if (url === '/whole') return response.end(body);
    return url === '/endless' && response.write(body);
  });
  const call = callerOf(rollcall.url, rollcall.token);
  const abort = () => withCleanup(() => openRaw(rollcall, '/k8s/default/worn/endless'));
  await forEach([...Array(requests).keys()], 16, (index) =>
    index % 10 === 0 ? abort() : call('/k8s/default/worn/whole'),
  );
  const after = memoryMb(agent.pid);
  // The gateway keeps an idle connection for 30 s.
  await sleep(35_000);
  const streams = (await scrape(rollcall))('rollcall_agent_streams');
  if (agent.output().includes('disconnected')) throw new Error(agent.output());
  return [
    atMost(
      `The agent after ${requests.toLocaleString('en')} requests, a tenth of them aborted`,
      after,
      80,
      ' MB',
      `${round(idle)} at its start, peak ${round(memoryMb(agent.pid, 'VmHWM'))}`,
    ),
    atMost('Streams and connections left open', streams + cluster.openConnections, 0, ''),
  ];
}

export async function* measure({ short }) {
  const backend = await startBackend('PostgreSQL with Redis', { durable: true });
  const start = (roles) =>
    startRollcall({ roles, env: { ...backend.env, ROLLCALL_RATE_LIMIT: '0' } });
  yield* await withCleanup(async () => stall(await start('api,prober')));
  const rollcall = await start('api');
  yield await withCleanup(() => compareLists(rollcall));
  yield* await wear(rollcall, short ? 20_000 : 100_000);
}
