// 5,000 agents on one API replica, over TLS, with a prober beside it. Then that replica restarts.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { addAgentCluster } from '../test/support/agent.ts';
import { defer } from '../test/support/cleanup.ts';
import { startBackend } from '../test/support/modes.ts';
import { subscribe } from '../test/support/receivers.ts';
import { startRollcall } from '../test/support/rollcall.ts';
import { rareChecks, scrape } from './support/deployment.ts';
import { atLeast, atMost, round } from './support/figures.ts';
import { followRounds, meterRounds, untilWarm } from './support/rounds.ts';
import { memoryMb } from './support/usage.ts';

const SIZE = 5000;
const SAMPLES = 6;

/** Registers the clusters, and has 100 agents join each second. */
async function startAgents(api) {
  const add = (index) => addAgentCluster(api, `cluster-${index}`);
  const tokens = await pMap(Array(SIZE).keys(), add, { concurrency: 8 });
  const child = fork(new URL('support/agents-process.ts', import.meta.url));
  defer(() => child.kill('SIGKILL'));
  child.send({ url: api.tlsUrl, ca: atob(await api.caData()), tokens });
  return {
    async takeTraffic() {
      child.send({});
      return (await once(child, 'message'))[0];
    },
  };
}

async function untilConnected(api) {
  const connected = async () => (await scrape(api))('rollcall_agent_tunnels');
  for (const end = Date.now() + 600_000; (await connected()) < SIZE; await sleep(1000))
    if (Date.now() > end) throw new Error('The agents did not connect in 10 minutes.');
}

export async function* measure({ short }) {
  const backend = await startBackend('PostgreSQL with Redis', { durable: true });
  const env = { ...backend.env, ...rareChecks, ROLLCALL_RATE_LIMIT: '0' };
  const api = await startRollcall({ roles: 'api', env });
  const prober = await startRollcall({ roles: 'prober,notifier', env });
  const idle = { api: memoryMb(api.pid), prober: memoryMb(prober.pid) };
  const hook = await subscribe(api, 'pager');
  const fleet = await startAgents(api);
  await untilConnected(api);
  await untilWarm(fleet);
  // The first inventories and looks are over by then.
  await sleep(short ? 10_000 : 45_000);

  const rounds = await followRounds(prober);
  const samples = [];
  while (samples.length < SAMPLES) {
    const pids = { api: api.pid, prober: prober.pid };
    const { parts } = await meterRounds(fleet, pids, short ? 10 : 30);
    samples.push({ parts, api: memoryMb(api.pid), prober: memoryMb(prober.pid) });
  }
  const { percentOnTime, late, failed } = await rounds();
  const each = (name) =>
    ((Math.max(...samples.map((one) => one[name])) - idle[name]) * 1000) / SIZE;
  const totals = samples.map((one) => one.api + one.prober);
  yield atLeast(
    'Rounds that start within 1 s',
    percentOnTime,
    99,
    '%',
    `${late} late, ${failed} failed`,
  );
  yield { work: 'CPU for a round, in ms', measured: samples.at(-1).parts };
  yield atMost(
    'Memory for each agent, in both processes',
    each('api') + each('prober'),
    150,
    ' KB',
    `API ${round(each('api'))}, prober ${round(each('prober'))}`,
  );
  yield atMost(
    'Its growth in the second half',
    totals.at(-1) / totals[SAMPLES / 2 - 1],
    1.05,
    '×',
    `${totals.map(round).join(', ')} MB`,
  );

  const position = async () => (await api.api('GET', '/v1/audit/head')).body.position;
  const before = await position();
  for (const [how, end] of [
    ['stopped', api.stop],
    ['killed', api.kill],
  ]) {
    const ended = Date.now();
    await end();
    await api.restart();
    await untilConnected(api);
    const connected = (Date.now() - ended) / 1000;
    await untilWarm(fleet);
    const seconds = (Date.now() - ended) / 1000;
    yield atMost(
      `The replica is ${how}: all are probed again`,
      seconds,
      90,
      ' s',
      `connected in ${round(connected)} s`,
    );
  }
  await sleep(short ? 0 : 30_000);
  yield atMost(
    'Alerts in the whole run',
    hook.taken.length,
    0,
    '',
    `${(await position()) - before} events in the restarts`,
  );
}
