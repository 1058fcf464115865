// 10,000 clusters from a cold start, beside 1,000; then a tenth of them fail.
import { withCleanup } from '../test/support/cleanup.ts';
import { deploy, rareChecks } from './support/deployment.ts';
import { atLeast, atMost, round, sum } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { stageOutages } from './support/outages.ts';
import { followRounds, meterRounds, untilWarm } from './support/rounds.ts';
import { memoryMb } from './support/usage.ts';

const SAMPLES = 8;
/** Short, so that the run sees storage level off. */
const retention = { ROLLCALL_HEARTBEAT_RETENTION: '1m' };

async function runFleet(size: number, seconds: number) {
  const fleet = await startFleet(size);
  const { api, start, postgres, redis, database } = await deploy(fleet, {
    ...retention,
    ...rareChecks,
  });
  const outage = await stageOutages(api, fleet);
  const position = async () => (await api.api('GET', '/v1/audit/head')).body.position;
  const notifier = await start('notifier');
  const before = await position();

  const prober = await start('prober');
  const coldSeconds = await untilWarm(fleet);
  const rounds = await followRounds(prober);
  const pids = {
    api: api.pid,
    prober: prober.pid,
    notifier: notifier.pid,
    PostgreSQL: postgres.pid,
    Redis: redis.pid,
  };
  const samples = [];
  while (samples.length < SAMPLES) {
    const cost = await meterRounds(fleet, pids, Math.max(10, (seconds - coldSeconds) / SAMPLES));
    const [{ bytes }] = await database.query(
      "select pg_total_relation_size('heartbeats') as bytes",
    );
    samples.push({ ...cost, memory: memoryMb(prober.pid), storedMb: bytes / 1e6 });
  }
  const ms = sum(samples.map((sample) => sample.ms)) / SAMPLES;
  const events = (await position()) - before;
  return { fleet, prober, outage, samples, ms, events, ...(await rounds()) };
}

export async function* measure({ short }) {
  const small = await withCleanup(() => runFleet(1000, short ? 0 : 180));
  const large = await runFleet(10_000, short ? 0 : 600);
  const { fleet, prober, outage, samples } = large;
  const course = (key: string) => samples.map((sample) => round(sample[key])).join(', ');
  const growth = (key: string) => samples.at(-1)[key] / samples[SAMPLES / 2 - 1][key];

  yield atLeast(
    'Rounds that start within 1 s, once warm',
    large.percentOnTime,
    99,
    '%',
    `${large.late} late`,
  );
  yield atMost('Events appended, start included', large.events + small.events, 0, '');
  yield atMost(
    'CPU for a round at 10,000, against 1,000',
    large.ms,
    small.ms,
    ' ms',
    `last sample: ${samples.at(-1).parts}`,
  );
  yield atMost("The prober's peak memory", memoryMb(prober.pid, 'VmHWM'), 650, ' MB');
  yield atMost(
    'Its growth in the second half',
    growth('memory'),
    1.05,
    '×',
    `${course('memory')} MB`,
  );
  yield atMost(
    'Growth of heartbeats in the second half',
    growth('storedMb'),
    1.05,
    '×',
    `${course('storedMb')} MB`,
  );

  const tenth = fleet.clusters.filter((_, index) => index % 10 === 0);
  for (const as of ['refusing', 'silent'] as const) {
    const rounds = await followRounds(prober, { keptOnly: true });
    const last = Math.max(...(await outage(tenth, as)));
    yield atMost(`1,000 of them ${as}: the last alert`, last, as === 'refusing' ? 15 : 30, ' s');
    const { percentOnTime, late } = await rounds();
    yield atLeast(
      "The others' rounds on time, until all recover",
      percentOnTime,
      99,
      '%',
      `${late} late`,
    );
  }
}
