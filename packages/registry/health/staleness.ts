// The rules by which conditions go stale, as SQL over the rows of cluster_health.
import { type RawBuilder, sql } from 'kysely';
import { type ConditionState, isCheckType } from '#contract';
import type { Settings } from '#runtime';
import type { Store, WithSettings } from '../store/parts.ts';
import { NOT_OBSERVED } from './checks/decide.ts';
import type { Verdict } from './conditions.ts';
import { readyVerdict } from './readiness.ts';

/** A prober can defer a cluster's staleness for at most this long. */
const LONGEST_DEFERRAL_MS = 5 * 60_000;

/** A number of milliseconds, or SQL that gives one. */
type Milliseconds = number | RawBuilder<unknown>;

/** One way in which conditions go stale. */
export interface Staleness {
  /** Selects the rows that are stale, and not yet marked so. */
  applies: RawBuilder<boolean>;
  /** A cheap test that passes every row to which it can apply by a time. */
  mayApplyBy: (time: Date) => RawBuilder<boolean>;
  /** The earliest time at which it can apply to a row. Null if the row is marked. */
  earliest: RawBuilder<Date | null>;
  /** The column of the last observation, from which the change is dated. */
  since: 'last_heartbeat' | 'checked_at';
  /** What to set in such a row, so that it is found only once. */
  mark: { reason: string; streak_key: string; streak: number } | { checks_stale: boolean };
  /** What such a cluster's conditions turn into. */
  verdicts: (conditions: ConditionState[]) => Verdict[];
  /** Whether the fault is Rollcall's own, which makes one alert and not one per cluster. */
  blind: RawBuilder<boolean>;
}

const interval = (ms: Milliseconds): RawBuilder<unknown> => sql`(${ms})::float8 * interval '1 ms'`;

const before = (time: Date, ms: Milliseconds): RawBuilder<unknown> =>
  sql`${time}::timestamptz - ${interval(ms)}`;

const deferredAt = (now: Date): RawBuilder<boolean> =>
  sql`coalesce(vouched_until >= ${now}, false)`;

function staleHeartbeat(settings: Settings, now: Date, watchingSince: Date): Staleness {
  const { probeInterval, probeTimeout, staleAfter } = settings;
  const clusterInterval = sql`coalesce(interval_ms, ${probeInterval})`;
  const clusterTimeout = sql`coalesce(timeout_ms, ${probeTimeout})`;
  const timeForRounds = (count: number): RawBuilder<unknown> =>
    sql`greatest(${staleAfter}::int, ${count}::int * ${clusterInterval} + ${clusterTimeout})`;
  const limit = timeForRounds(3);
  // A change of the cluster's interval or timeout starts the wait again.
  const waitingSince = sql`greatest(last_heartbeat, probe_since)`;

  const overdue = sql`last_heartbeat < ${before(now, staleAfter)} and ${waitingSince} < ${before(now, limit)}`;
  const probersHadTime = sql`${watchingSince} < ${before(now, timeForRounds(2))}`;
  const deferred = deferredAt(now);
  const deferredTooLong = sql`${waitingSince} < ${before(now, sql`${limit} + ${LONGEST_DEFERRAL_MS}`)}`;
  const proberWorked = sql`exists (
    select from (
      select since, time from shard_pulses where shard_pulses.shard = cluster_health.shard
      union all
      select greatest(since, placed_at), renewed from probers where probers.id = prober
    ) as run
    where run.since <= ${waitingSince} and run.time > ${waitingSince} + ${interval(limit)} * 2 / 3)`;
  return {
    applies: sql`reason <> 'HeartbeatStale' and ${overdue} and ${probersHadTime}
      and (not ${deferred} or ${deferredTooLong})`,
    mayApplyBy: (time) => sql`last_heartbeat < ${new Date(+time - staleAfter)}`,
    earliest: sql`case when reason <> 'HeartbeatStale' then ${waitingSince} + ${interval(limit)} end`,
    since: 'last_heartbeat',
    mark: { reason: 'HeartbeatStale', streak_key: '', streak: 0 },
    verdicts: () => [readyVerdict('HeartbeatStale', 'No prober has reported on this cluster.')],
    // A cluster that is still deferred has waited too long on its prober, not on itself.
    blind: sql`${deferred} or not ${proberWorked}`,
  };
}

function staleChecks(settings: Settings, now: Date, watchingSince: Date): Staleness {
  const { checkInterval, staleAfter } = settings;
  const overdue = sql`checked_at < ${before(now, 3 * checkInterval + staleAfter)}`;
  const probersHadTime = sql`${watchingSince} < ${before(now, 2 * checkInterval + staleAfter)}`;
  // A short outage leaves the checks as they are, and so appends no event for them.
  const missedLook = sql`checked_at < ${before(now, 2 * checkInterval)}`;
  return {
    applies: sql`not checks_stale and ${missedLook}
      and (reason <> 'Healthy' or (${overdue} and ${probersHadTime} and not ${deferredAt(now)}))`,
    mayApplyBy: (time) => sql`checked_at < ${new Date(+time - 2 * checkInterval)}`,
    earliest: sql`case when not checks_stale then checked_at + ${interval(2 * checkInterval)} end`,
    since: 'checked_at',
    mark: { checks_stale: true },
    verdicts: (conditions) =>
      conditions
        .filter(({ type, status }) => isCheckType(type) && status !== 'Unknown')
        .map(({ type }) => ({ type, ...NOT_OBSERVED })),
    blind: sql`false`,
  };
}

/** `watchingSince` is since when this process has seen the database without a break. */
export function stalenesses(
  { settings, clock }: Pick<Store, 'clock'> & WithSettings,
  watchingSince: Date,
): Staleness[] {
  const now = new Date(clock.now());
  return [staleHeartbeat(settings, now, watchingSince), staleChecks(settings, now, watchingSince)];
}
