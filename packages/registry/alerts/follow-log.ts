import { sql } from 'kysely';
import { isClusterEvent } from '#contract';
import { takeUnseen } from '#events';
import { parseEntry } from '../store/events.ts';
import type { Store } from '../store/parts.ts';
import type { Tx } from '../store/tables.ts';
import { enqueue } from './delivery/enqueue.ts';
import { followReceiverChanges } from './delivery/receiver-change.ts';
import { isSourceEvent } from './routing/conditions.ts';
import { Router } from './routing/router.ts';
import { isRuleChange } from './routing/rule-changes.ts';
import { emptyRoutingState, SELF, upgradeRoutingState } from './routing/state.ts';

const FOLLOWER = 'notifier';

/** The orgs with events that the notifier has not seen, or with a trigger or resolve that has come due. */
export async function orgsToFollow({ db, clock }: Pick<Store, 'db' | 'clock'>): Promise<string[]> {
  const { rows } = await sql<{ org: string }>`
    select org from log_heads
    where position > coalesce((
      select position from log_checkpoints where follower = ${FOLLOWER} and org = log_heads.org), 0)
    union
    select org from notifier_clusters where due <= ${new Date(clock.now())}`.execute(db);
  return rows.map((row) => row.org);
}

async function save(tx: Tx, org: string, { state, changed }: Router): Promise<void> {
  const row = { org, desk: JSON.stringify(state) };
  await tx
    .insertInto('notifier_orgs')
    .values(row)
    .onConflict((conflict) => conflict.column('org').doUpdateSet(row))
    .execute();

  const kept = [...changed.values()].filter((cluster) => cluster !== undefined);
  const gone = [...changed].flatMap(([uid, cluster]) => (cluster ? [] : uid));
  await sql`
    with gone as (delete from notifier_clusters where org = ${org} and uid = any(${gone}::text[]))
    insert into notifier_clusters (org, uid, open, due, state)
    select ${org}, uid, open, to_timestamp(due / 1000.0), state::json from unnest(
      ${kept.map(({ uid }) => uid)}::text[],
      ${kept.map(({ alerts }) => alerts.length > 0)}::boolean[],
      ${kept.map(({ due }) => due)}::bigint[],
      ${kept.map((cluster) => JSON.stringify(cluster))}::text[]
    ) as given (uid, open, due, state)
    on conflict (org, uid) do update
      set open = excluded.open, due = excluded.due, state = excluded.state`.execute(tx);
}

/**
 * Turns the next page of an org's log into deliveries. They, the alerts' state and the checkpoint
 * commit together, so a crash neither loses nor repeats one.
 */
export function followLog(parts: Pick<Store, 'db' | 'clock'>, org: string): Promise<void> {
  return parts.db.transaction().execute(async (tx) => {
    const now = parts.clock.now();
    const { entries, more } = await takeUnseen(tx, FOLLOWER, org);
    const events = entries.map(parseEntry);
    // Time may not run ahead of the log, or an outage would page although its end is recorded.
    const last = Date.parse(events.at(-1)?.time ?? new Date(0).toISOString());
    const horizon = more ? last : Math.max(now, last);

    const uids = [
      SELF,
      ...events.filter(isClusterEvent).map((event) => event.uid),
      ...events.filter(isSourceEvent).map(({ data }) => data.uid),
    ];
    const rulesChange = events.some(isRuleChange);
    const stored = await tx
      .selectFrom('notifier_orgs')
      .select('desk')
      .where('org', '=', org)
      .executeTakeFirst();
    const rows = await tx
      .selectFrom('notifier_clusters')
      .select('state')
      .where('org', '=', org)
      .where(
        sql<boolean>`(uid = any(${uids}::text[]) or due <= ${new Date(horizon)} or (open and ${sql.lit(rulesChange)}))`,
      )
      .execute();

    const router = new Router(
      org,
      stored ? upgradeRoutingState(stored.desk) : emptyRoutingState(),
      rows.map((row) => row.state),
    );
    for (const event of events) router.apply(event);
    router.advance(horizon);
    await save(tx, org, router);
    await enqueue(tx, router.dispatches, now);
    await followReceiverChanges(tx, events, router, now);
  });
}
