import { sql } from 'kysely';
import type { ClusterSettings } from '#contract';
import type { Store, WithSettings } from '../store/parts.ts';
import { type ProbeTiming, probeTiming } from './probe-timing.ts';

/** What a prober needs to know of a cluster. */
export interface Target extends ProbeTiming {
  id: number;
  org: string;
  name: string;
  uid: string;
  shard: number;
  generation: number;
  /** The settled reason of Ready. */
  reason: string;
  version: string;
}

/** An org's clusters in some shards; only those named, if names are given. */
export async function loadTargets(
  { db, settings }: Pick<Store, 'db'> & WithSettings,
  org: string,
  shards: number[],
  names?: string[],
): Promise<Target[]> {
  const rows = await db
    .selectFrom('clusters')
    .innerJoin('cluster_health as health', 'health.uid', 'clusters.uid')
    .select(['id', 'health.org', 'name', 'health.uid', 'shard', 'generation', 'reason'])
    .select(sql<string>`state ->> 'kubernetesVersion'`.as('version'))
    .select(sql<ClusterSettings['probe']>`state -> 'probe'`.as('probe'))
    .where('clusters.org', '=', org)
    .where('shard', 'in', shards)
    .$if(names !== undefined, (query) =>
      query.where('name', '=', sql<string>`any(${names}::text[])`),
    )
    .execute();
  return rows.map(({ probe, ...row }) => ({ ...row, ...probeTiming(settings, probe) }));
}
