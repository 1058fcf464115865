// Two probers on separate partitions beside one, on 4,000 clusters.
import { setTimeout as sleep } from 'node:timers/promises';
import { deploy } from './support/deployment.ts';
import { atMost, round } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { meterRounds, untilWarm } from './support/rounds.ts';
import { socketsTo } from './support/usage.ts';

export async function* measure({ short }) {
  const fleet = await startFleet(4000);
  const { start } = await deploy(fleet);

  async function load(settings: object[]) {
    // One process serves this fleet, and it cannot answer the handshakes of two cold starts at once.
    const probers = [];
    for (const more of settings) {
      if (probers.length > 0) await sleep(25_000);
      probers.push(await start('prober', more));
    }
    await untilWarm(fleet);
    await sleep(short ? 0 : 20_000);
    const { cpu } = await meterRounds(fleet, { ...probers.map(({ pid }) => pid) }, short ? 15 : 40);
    const loads = probers.map(({ pid }, at) => ({
      cpu: cpu[at],
      connections: socketsTo(pid, '127.1.0.1'),
    }));
    await Promise.all(probers.map((prober) => prober.stop()));
    return loads;
  }

  const [one] = await load([{}]);
  const two = await load(
    ['0', '1'].map((index) => ({ ROLLCALL_PARTITION_COUNT: '2', ROLLCALL_PARTITIONS: index })),
  );
  for (const [key, most] of [
    ['connections', 0.55],
    ['cpu', 0.65],
  ] as const) {
    const shares = two.map((prober) => prober[key] / one[key]);
    yield atMost(
      `The larger share of one prober's ${key}`,
      Math.max(...shares),
      most,
      '',
      shares.map(round).join(' and '),
    );
  }
}
