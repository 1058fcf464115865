// What the built-in checks add to 10,000 clusters, and what a very large cluster takes.
import { setTimeout as sleep } from 'node:timers/promises';
import { withCleanup } from '../test/support/cleanup.ts';
import { deploy, rareChecks, scrape } from './support/deployment.ts';
import { atLeast, atMost, round, sum } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { followRounds, untilWarm } from './support/rounds.ts';
import { memoryMb, startCpuMeter } from './support/usage.ts';

const SIZE = 10_000;
const LOOKS = 'rollcall_check_looks_total';

async function runFleet(settings: object, settleSeconds: number, seconds: number) {
  const fleet = await startFleet(SIZE, { nodes: 50, nodesReady: true });
  const { api, start, postgres, redis } = await deploy(fleet, settings);
  const position = async () => (await api.api('GET', '/v1/audit/head')).body.position;
  const notifier = await start('notifier');
  const prober = await start('prober');
  await untilWarm(fleet);
  await sleep(settleSeconds * 1000);

  const before = await position();
  const rounds = await followRounds(prober);
  await fleet.takeTraffic();
  const pids = { api, prober, notifier, PostgreSQL: postgres, Redis: redis };
  const cpuUsed = startCpuMeter(
    Object.fromEntries(Object.entries(pids).map(([name, { pid }]) => [name, pid])),
  );
  await sleep(seconds * 1000);
  const cores = Object.entries(cpuUsed()).map(([name, ms]) => ({
    name,
    share: ms / seconds / 1000,
  }));
  return {
    cores: sum(cores.map(({ share }) => share)),
    parts: cores.map(({ name, share }) => `${name} ${share.toFixed(2)}`).join(', '),
    ...(await rounds()),
    looks: (await fleet.takeTraffic()).map(({ looks }) => looks),
    events: (await position()) - before,
    memory: memoryMb(prober.pid, 'VmHWM'),
  };
}

/** The prober's peak memory after ten looks at one cluster. */
async function peakFor(nodes: number, nodesReady: boolean) {
  const fleet = await startFleet(1, { nodes, nodesReady });
  const { api, start } = await deploy(fleet, { ROLLCALL_CHECK_INTERVAL: '1s' });
  const prober = await start('prober');
  while ((await scrape(prober))(LOOKS) < 10) await sleep(500);
  const { conditions } = (await api.api('GET', '/v1/clusters/cluster-0')).body;
  const { status, message } = conditions.find(({ type }) => type === 'NodesReady');
  if (status !== (nodesReady ? 'True' : 'False'))
    throw new Error(`NodesReady is ${status}: ${message}`);
  return memoryMb(prober.pid, 'VmHWM');
}

export async function* measure({ short }) {
  const seconds = short ? 65 : 125;
  const without = await withCleanup(() => runFleet(rareChecks, 10, seconds));
  // The first looks are overdue after the cold start, and take a minute to catch up.
  const all = await withCleanup(() => runFleet({}, 70, seconds));
  yield atMost(
    'Cores that the checks add, at 10,000',
    all.cores - without.cores,
    0.4,
    '',
    `${round(all.cores)} with, ${round(without.cores)} without; with: ${all.parts}`,
  );
  yield atLeast(
    'The fewest looks that a cluster got',
    Math.min(...all.looks),
    Math.floor(seconds / 62),
    '',
    `${round(sum(all.looks) / seconds)} a second`,
  );
  yield atLeast('Rounds that start within 1 s', all.percentOnTime, 99, '%', `${all.late} late`);
  yield atMost('Events appended', all.events, 0, '');
  yield {
    work: "The prober's peak memory",
    measured: `${round(all.memory)} MB with, ${round(without.memory)} MB without`,
  };

  for (const ready of [true, false]) {
    const small = await withCleanup(() => peakFor(500, ready));
    const large = await withCleanup(() => peakFor(5000, ready));
    yield atMost(
      `Peak memory for 5,000 nodes against 500, ${ready ? 'all' : 'none'} ready`,
      large / small,
      1.5,
      '×',
      `${round(large)} and ${round(small)} MB`,
    );
  }
}
