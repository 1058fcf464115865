// One prober's cold start and memory at 10,000 clusters, each with its own CA.
import { deploy, rareChecks } from './support/deployment.ts';
import { atMost, figure } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { meterRounds, untilWarm } from './support/rounds.ts';
import { memoryMb } from './support/usage.ts';

export async function* measure() {
  const fleet = await startFleet(10_000);
  const { start, postgres, redis, api } = await deploy(fleet, rareChecks);
  const position = async () => (await api.api('GET', '/v1/audit/head')).body.position;
  const before = await position();
  const prober = await start('prober');
  yield atMost('Cold start', await untilWarm(fleet), 60, ' s');
  const pids = { api: api.pid, prober: prober.pid, PostgreSQL: postgres.pid, Redis: redis.pid };
  const { ms, parts } = await meterRounds(fleet, pids, 30);
  yield figure('CPU for a round', ms, ' ms', parts);
  yield atMost("The prober's peak memory", memoryMb(prober.pid, 'VmHWM'), 650, ' MB');
  yield atMost('Events appended', (await position()) - before, 0, '');
}
