import { startPostgres } from './postgres.ts';
import { startRedis } from './redis.ts';
import type { Env } from './rollcall.ts';

export const serverModes = ['PostgreSQL', 'PostgreSQL with Redis'] as const;
export const modes = ['the embedded database', ...serverModes] as const;

export const quickRounds = { ROLLCALL_PROBE_INTERVAL: '200ms' };
export const quickChecks = { ROLLCALL_CHECK_INTERVAL: '500ms', ROLLCALL_CHECK_CONFIRM_AFTER: '1s' };

/** Starts the servers that a way of running needs. `env` points Rollcall at them. */
export async function startBackend(mode: (typeof modes)[number], options?: { durable: boolean }) {
  const postgres = mode === 'the embedded database' ? undefined : await startPostgres(options);
  const database = await postgres?.createDatabase();
  const redis = mode === 'PostgreSQL with Redis' ? await startRedis() : undefined;
  const env: Env = { DATABASE_URL: database?.url, REDIS_URL: redis?.url };
  return { postgres, database, redis, env };
}
