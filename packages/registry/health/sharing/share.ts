import { type RawBuilder, sql } from 'kysely';

/** The clusters that a prober answers for: those placed on it, or those in its partitions' shards. */
export type Share = { prober: string } | { shards: number[] };

/**
 * Whether a row of cluster_health is in a share. Without a share, every row is. The coalesce hides
 * the column from the planner, whose statistics know no new prober: it would plan for a single row.
 */
export function inShare(share: Share | undefined): RawBuilder<boolean> {
  if (!share) return sql`true`;
  return 'prober' in share
    ? sql`coalesce(prober = ${share.prober}, false)`
    : sql`shard = any(${share.shards}::smallint[])`;
}

/** Whether the share's prober may record just now. One with partitions needs no lease. */
export const mayRecord = (share: Share | undefined): RawBuilder<boolean> =>
  share && 'prober' in share
    ? sql`exists (select from probers where id = ${share.prober} and expires > clock_timestamp())`
    : sql`true`;
