// While the log takes no writes, stale conditions are shown to readers from memory.
import { type RawBuilder, sql } from 'kysely';
import type { ConditionState } from '#contract';
import type { StaleCondition, WithUnrecorded } from '../clusters/unrecorded.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';
import type { Verdict } from './conditions.ts';
import { type Staleness, stalenesses } from './staleness.ts';

const UNRECORDED = "No probe result was recorded, because Rollcall's database took no writes.";

async function findConditions(
  db: Db,
  { since, verdicts }: Staleness,
  where: RawBuilder<boolean>,
): Promise<StaleCondition[]> {
  const rows = await db
    .selectFrom('cluster_health')
    .select(['org', 'uid', since])
    .select(
      sql<ConditionState[]>`coalesce(
        (select state -> 'conditions' from clusters where uid = cluster_health.uid), '[]'
      )`.as('conditions'),
    )
    .where(where)
    .execute();
  const shown = (verdict: Verdict): Verdict =>
    verdict.type === 'Ready' ? { ...verdict, message: UNRECORDED, blind: true } : verdict;
  return rows.flatMap(({ org, uid, conditions, [since]: time }) =>
    verdicts(conditions).map((verdict) => ({
      org,
      uid,
      condition: { ...shown(verdict), lastTransitionTime: time.toISOString() },
    })),
  );
}

/** The conditions of these clusters that no prober has reported on, and that the log still lacks. */
async function findStillStale(
  parts: Pick<Store, 'db' | 'clock'> & WithSettings,
  uids: string[],
): Promise<StaleCondition[]> {
  if (uids.length === 0) return [];
  const found = stalenesses(parts, new Date(0)).map((kind) => {
    // A cluster that died meanwhile must not read True again while its failure is being confirmed.
    const unconfirmed = kind.since === 'last_heartbeat' ? sql`streak > 0` : sql`false`;
    const where = sql<boolean>`uid = any(${uids}::uuid[]) and ((${kind.applies}) or ${unconfirmed})`;
    return findConditions(parts.db, kind, where);
  });
  return (await Promise.all(found)).flat();
}

async function findStale(
  parts: Pick<Store, 'db' | 'clock'> & WithSettings,
  watchingSince: Date,
): Promise<StaleCondition[]> {
  const found = stalenesses(parts, watchingSince).map((kind) =>
    findConditions(parts.db, kind, kind.applies),
  );
  return (await Promise.all(found)).flat();
}

/**
 * Updates the stale conditions that readers see in place of the logged ones. Each stays until a
 * prober reports or the log has it. With `add`, newly stale ones join them: of some orgs, or of all.
 */
export async function showUnrecorded(
  parts: Pick<Store, 'db' | 'clock'> & WithSettings & WithUnrecorded,
  add?: { watchingSince: Date; orgs?: string[] },
): Promise<void> {
  const { uids } = parts.unrecorded;
  const kept = await findStillStale(parts, uids);
  const known = new Set(uids);
  const stale = add ? await findStale(parts, add.watchingSince) : [];
  const added = stale.filter(
    ({ org, uid }) => !known.has(uid) && (add?.orgs?.includes(org) ?? true),
  );
  parts.unrecorded.set([...kept, ...added]);
}
