import { sql } from 'kysely';
import type { BadPath } from '#contract';
import type { Db } from '../../store/tables.ts';

export type StoredBadPath = Omit<BadPath, 'probedFrom'> & { prober: string };

/** Which probers call a cluster. */
export interface Placement {
  /** Its owner, the only one whose rounds count. */
  prober: string | null;
  /** The prober that takes it over with its first healthy round. */
  successor: string | null;
  /** A prober that cannot reach it. That one keeps trying, and takes it back when it can. */
  badPath: StoredBadPath | null;
  /** Of its last change. 0 for a cluster that has never had a prober. */
  revision: number;
}

/** A cluster's new placement. `revision` is that of the one that it replaces. */
export interface Move extends Placement {
  id: number;
  /** If set, the move is made only if the owner's last round was healthy, and began after this time. */
  ifHealthyAfter?: number;
}

/**
 * Makes the moves whose clusters nobody else has moved meanwhile, and returns their ids. It is one
 * statement that waits for no cluster's row, so it joins no deadlock, and a prober that freezes holds
 * no lock. The head's lock puts revisions in commit order. The coalesce keeps the planner off the
 * index of revisions, where thousands of clusters share one.
 */
export async function applyMoves(db: Db, moves: Move[]): Promise<Set<number>> {
  if (moves.length === 0) return new Set();
  const { rows } = await sql<{ ids: number[] | null }>`
    with head as (update placement_head set revision = revision + 1 returning revision),
    move as (
      select move.* from json_to_recordset(${JSON.stringify(moves)}::text::json)
        as move (id int, prober text, successor text, "badPath" json, revision bigint, "ifHealthyAfter" bigint),
        lateral (
          select from cluster_health
          where id = move.id and coalesce(placement = move.revision, false) and exists (select from head)
            and ("ifHealthyAfter" is null
              or (reason = 'Healthy' and streak = 0 and round > to_timestamp("ifHealthyAfter" / 1000.0)))
          for no key update skip locked
        ) as locked
    ), moved as (
      update cluster_health as health
      set prober = move.prober, successor = move.successor, bad_path = move."badPath",
        placement = head.revision,
        placed_at = case when health.prober = move.prober then placed_at else now() end
      from move, head where health.id = move.id
      returning health.id
    )
    select array_agg(id) as ids from moved`.execute(db);
  return new Set(rows[0]?.ids);
}

/** The clusters that were moved after a revision. */
export function movedSince(db: Db, revision: number): Promise<{ org: string; name: string }[]> {
  return db
    .selectFrom('cluster_health')
    .innerJoin('clusters', 'clusters.uid', 'cluster_health.uid')
    .select(['clusters.org', 'name'])
    .where('placement', '>', revision)
    .execute();
}

/** Whether a cluster waits for its first prober. */
export async function hasUnplaced(db: Db): Promise<boolean> {
  const query = db.selectFrom('cluster_health').select('id').where('placement', '=', 0);
  return (await query.orderBy('placement').limit(1).executeTakeFirst()) !== undefined;
}
