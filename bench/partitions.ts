// Two probers that start together on separate partitions, beside one, on 4,000 clusters.
import { setTimeout as sleep } from 'node:timers/promises';
import { deploy, rareChecks } from './support/deployment.ts';
import { atMost, round } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { meterRounds, untilWarm } from './support/rounds.ts';
import { socketsTo } from './support/usage.ts';

export async function* measure({ short }) {
  const fleet = await startFleet(4000);
  const { api, start } = await deploy(fleet, rareChecks);
  const position = async () => (await api.api('GET', '/v1/audit/head')).body.position;

  async function load(settings: object[]) {
    const before = await position();
    // One process serves this fleet, so it is a narrow hop for the handshakes of a cold start.
    const probers = await Promise.all(settings.map((more) => start('prober', more)));
    const coldSeconds = await untilWarm(fleet);
    await sleep(short ? 0 : 20_000);
    const { cpu } = await meterRounds(fleet, { ...probers.map(({ pid }) => pid) }, short ? 15 : 40);
    const loads = probers.map(({ pid }, at) => ({
      cpu: cpu[at],
      connections: socketsTo(pid, '127.1.0.1'),
    }));
    await Promise.all(probers.map((prober) => prober.stop()));
    return { loads, coldSeconds, events: (await position()) - before };
  }

  const one = await load([{}]);
  const two = await load(
    ['0', '1'].map((index) => ({ ROLLCALL_PARTITION_COUNT: '2', ROLLCALL_PARTITIONS: index })),
  );
  yield {
    work: 'Cold start, of two together and of one',
    measured: `${round(two.coldSeconds)} s and ${round(one.coldSeconds)} s`,
  };
  yield atMost('False events, starts included', one.events + two.events, 0, '');
  for (const [key, most] of [
    ['connections', 0.55],
    ['cpu', 0.65],
  ] as const) {
    const shares = two.loads.map((prober) => prober[key] / one.loads[0][key]);
    yield atMost(
      `The larger share of one prober's ${key}`,
      Math.max(...shares),
      most,
      '',
      shares.map(round).join(' and '),
    );
  }
}
