import { setTimeout as sleep } from 'node:timers/promises';
import { scrape } from './deployment.ts';
import { sum } from './figures.ts';
import type { Fleet } from './fleet.ts';
import { startCpuMeter } from './usage.ts';

export const INTERVAL_MS = 5000;

/** Resolves, with the seconds that it took, once every cluster is called within one interval. */
export async function untilWarm(fleet: Fleet) {
  const started = Date.now();
  await fleet.takeTraffic();
  do {
    if (Date.now() - started > 600_000) throw new Error('The fleet was not warm in 10 minutes.');
    await sleep(INTERVAL_MS + 1000);
  } while ((await fleet.takeTraffic()).some(({ rounds }) => rounds === 0));
  return (Date.now() - started) / 1000;
}

/** CPU for a round. Rounds are counted where they arrive, so no prober is taken at its word. */
export async function meterRounds(fleet: Fleet, pids: Record<string, number>, seconds: number) {
  await fleet.takeTraffic();
  const cpuUsed = startCpuMeter(pids);
  await sleep(seconds * 1000);
  const cpu = cpuUsed();
  const rounds = (await fleet.takeTraffic()).map((cluster) => cluster.rounds);
  const due = Math.floor((seconds * 1000) / INTERVAL_MS) - 1;
  const neglected = rounds.filter((count) => count < due).length;
  if (neglected > 0) throw new Error(`${neglected} clusters had fewer than ${due} rounds.`);
  const parts = Object.entries(cpu).map(([name, ms]) => `${name} ${(ms / sum(rounds)).toFixed(3)}`);
  return { cpu, ms: sum(Object.values(cpu)) / sum(rounds), parts: parts.join(', ') };
}

/**
 * Returns a function that tells how a prober's rounds have gone since. With `keptOnly` it leaves out
 * those that had to dial, as a failing or recovering cluster's do.
 */
export async function followRounds(prober, { keptOnly = false } = {}) {
  const before = await scrape(prober);
  return async () => {
    const after = await scrape(prober);
    const since = (name: string) => after(name) - before(name);
    const label = keptOnly ? 'connection="kept"' : 'connection=';
    const started = since(`rollcall_probe_lag_seconds_count{${label}`);
    const onTime = since(`rollcall_probe_lag_seconds_bucket{le="1",${label}`);
    return {
      failed: started - since('rollcall_probe_rounds_total{outcome="Healthy"}'),
      late: started - onTime,
      percentOnTime: (100 * onTime) / started,
    };
  };
}
