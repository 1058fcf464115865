import { type RawBuilder, sql } from 'kysely';
import type { Heartbeat, HeartbeatQuery } from '#contract';
import { SHARD_COUNT } from '#runtime';
import { requireCluster } from '../clusters/queries.ts';
import { groupBy } from '../collections.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import { type RoundReason, roundReasons } from './readiness.ts';

export interface RoundTiming {
  target: { id: number; shard: number };
  started: number;
  ended: number;
  reason: RoundReason;
}

/** An array's text. The driver would quote and escape each number, which a large fleet feels. */
export const numbers = (values: number[]): string => `{${values.join()}}`;

/** The statement that stores heartbeats, if `allowed` holds. Each wave has one round per cluster at most. */
export function insertHeartbeats(
  waves: RoundTiming[][],
  allowed: RawBuilder<boolean> = sql`true`,
): RawBuilder<unknown> {
  const shards = waves.flatMap((rounds) => [...groupBy(rounds, (round) => round.target.shard)]);
  const rows = shards.map(([shard, inShard]) => {
    const time = Math.max(...inShard.map((round) => round.ended));
    return {
      shard,
      time,
      ids: numbers(inShard.map((round) => round.target.id)),
      ages: numbers(inShard.map((round) => time - round.ended)),
      latencies: numbers(inShard.map((round) => round.ended - round.started)),
      reasons: numbers(inShard.map((round) => roundReasons.indexOf(round.reason))),
    };
  });
  return sql`
    insert into heartbeats (shard, time, ids, ages, latencies, reasons)
    select shard, to_timestamp(time / 1000.0), ids, ages, latencies, reasons
    from json_to_recordset(${JSON.stringify(rows)}::text::json)
      as given (shard smallint, time bigint, ids int[], ages int[], latencies int[], reasons smallint[])
    where ${allowed}`;
}

export async function listHeartbeats(
  { db, clock, settings }: Pick<Store, 'db' | 'clock'> & WithSettings,
  org: string,
  name: string,
  { since, limit }: HeartbeatQuery,
): Promise<Heartbeat[]> {
  const { uid } = await requireCluster(db, org, name);
  const from = new Date(
    Math.max(clock.now() - settings.heartbeatRetention, since ? Date.parse(since) : 0),
  );
  const { rows } = await sql<{ time: Date; age: number; latency: number; reason: number }>`
    select time, ages[place] as age, latencies[place] as latency, reasons[place] as reason
    from cluster_health as health, lateral (
      select *, array_position(ids, health.id) as place from heartbeats
      where shard = health.shard and time >= ${from} and health.id = any(ids)
      order by time desc limit ${limit}
    ) as found
    where uid = ${uid}`.execute(db);
  return rows
    .map((row) => ({ ...row, ended: row.time.getTime() - row.age }))
    .filter(({ ended }) => ended >= from.getTime())
    .sort((one, other) => other.ended - one.ended)
    .map(({ ended, latency, reason }) => ({
      type: 'ClusterHeartbeat',
      time: new Date(ended).toISOString(),
      ok: roundReasons[reason] === 'Healthy',
      reason: roundReasons[reason] ?? 'Unknown',
      latencyMs: latency,
    }));
}

export async function pruneHeartbeats({
  db,
  clock,
  settings,
}: Pick<Store, 'db' | 'clock'> & WithSettings): Promise<void> {
  await db
    .deleteFrom('heartbeats')
    .where('shard', 'in', [...Array(SHARD_COUNT).keys()])
    .where('time', '<', new Date(clock.now() - settings.heartbeatRetention))
    .execute();
}
