import { startBackend } from '../../test/support/modes.ts';
import { type Env, startRollcall } from '../../test/support/rollcall.ts';
import { sum } from './figures.ts';
import type { Fleet } from './fleet.ts';
import { seedFleet } from './seed.ts';

/** Reads a process's /metrics. The result sums the samples whose name and labels start as given. */
export async function scrape(rollcall) {
  const lines = (await rollcall.api('GET', '/metrics')).body.split('\n');
  return (start: string) =>
    sum(lines.filter((line) => line.startsWith(start)).map((line) => +line.split(' ').at(-1)));
}

/** An API on durable PostgreSQL with Redis, with the fleet registered and no prober yet. */
export async function deploy(fleet: Fleet, settings: Env = {}) {
  const backend = await startBackend('PostgreSQL with Redis', { durable: true });
  const env = { ...backend.env, ROLLCALL_RATE_LIMIT: '0', ...settings };
  const start = (roles: string, more: Env = {}) =>
    startRollcall({ roles, env: { ...env, ...more } });
  const api = await start('api');
  return { ...backend, api, start, registry: await seedFleet(api, fleet) };
}

/** For benchmarks of the rounds alone. */
export const rareChecks = { ROLLCALL_CHECK_INTERVAL: '1d' };

/** For benchmarks with no prober: no cluster goes stale while they run. */
export const unprobed = { ROLLCALL_STALE_AFTER: '1h' };
