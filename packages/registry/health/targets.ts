import { type RawBuilder, sql } from 'kysely';
import type { ClusterSettings } from '#contract';
import type { Store, WithSettings } from '../store/parts.ts';
import { type ProbeTiming, probeTiming } from './probe-timing.ts';
import type { Placement } from './sharing/placements.ts';
import { inShare, type Share } from './sharing/share.ts';

/** What a prober needs to know of a cluster. */
export interface Target extends ProbeTiming, Placement {
  id: number;
  org: string;
  name: string;
  uid: string;
  shard: number;
  generation: number;
  /** The settled reason of Ready. */
  reason: string;
  version: string;
  /** Whether its registration was its only round so far, and less than an interval ago. */
  isNew: boolean;
}

export interface TargetQuery {
  /** With a prober's share come the clusters that it is to take over, or to take back. */
  share?: Share;
  /** Clusters that are wanted beside the share. */
  alsoIds?: number[];
  /** Leaves out all with another name. */
  names?: string[];
}

const awaits = (share: Share | undefined): RawBuilder<boolean> =>
  share && 'prober' in share
    ? sql`${share.prober} in (successor, bad_path ->> 'prober')`
    : sql`false`;

/** An org's clusters, or some of them. */
export async function loadTargets(
  { db, settings }: Pick<Store, 'db'> & WithSettings,
  org: string,
  { share, alsoIds = [], names }: TargetQuery = {},
): Promise<Target[]> {
  const rows = await db
    .selectFrom('clusters')
    .innerJoin('cluster_health as health', 'health.uid', 'clusters.uid')
    .select(['id', 'name', 'health.uid', 'shard', 'generation', 'reason', 'prober', 'successor'])
    .select(['bad_path as badPath', 'placement as revision'])
    .select(sql<string>`state ->> 'kubernetesVersion'`.as('version'))
    .select(sql<ClusterSettings['probe']>`state -> 'probe'`.as('probe'))
    .select(
      sql<boolean>`round = 'epoch' and now() - last_heartbeat
        < coalesce(interval_ms, ${settings.probeInterval}) * interval '1 ms'`.as('isNew'),
    )
    .where('clusters.org', '=', org)
    .where(
      sql<boolean>`(${inShare(share)} or ${awaits(share)} or id in (select unnest(${alsoIds}::int[])))`,
    )
    .$if(names !== undefined, (query) =>
      query.where('name', '=', sql<string>`any(${names}::text[])`),
    )
    .execute();
  return rows.map(({ probe, ...row }) => ({ ...row, org, ...probeTiming(settings, probe) }));
}
