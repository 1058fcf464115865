import { sql } from 'kysely';
import type { ClusterState } from '../../clusters/cluster-state.ts';
import type { Store, WithSettings } from '../../store/parts.ts';
import { inShare, type Share } from '../sharing/share.ts';
import type { ProgressByType } from './decide.ts';
import { checksByOrg } from './definitions.ts';
import { checksOf, type LookPlan, type WithChecks } from './look.ts';

const LEAST_CLAIM_MS = 20_000;
const LONGEST_CLAIM_MS = 60_000;
/** The end of a claim is kept for a look's last request and its recording. */
const RESERVE_MS = 14_000;

/** A look that one prober has taken on. */
export interface Claim extends LookPlan {
  cluster: ClusterState;
  /** The look counts only while the cluster's checks are still due at exactly this time. */
  until: Date;
}

export interface ClaimScope {
  share: Share;
  limit: number;
  exceptIds: number[];
  exceptOrgs: string[];
}

/** Takes the looks at Ready clusters that are longest overdue. No two probers take the same one. */
export async function claimLooks(
  parts: Store & WithSettings & WithChecks,
  { share, limit, exceptIds, exceptOrgs }: ClaimScope,
): Promise<Claim[]> {
  const { db, clock, settings, limiters } = parts;
  const now = clock.now();
  const claimMs = Math.min(Math.max(LEAST_CLAIM_MS, settings.checkInterval), LONGEST_CLAIM_MS);
  const until = new Date(now + claimMs);
  // A look that lies this far ahead was planned under a longer interval.
  const overplanned = new Date(now + 2 * Math.max(claimMs, settings.checkInterval));
  const { rows } = await sql<{ cluster: ClusterState; progress: ProgressByType }>`
    update cluster_upkeep as upkeep set checks_due = ${until}
    from clusters
    where clusters.uid = upkeep.uid and upkeep.uid = any(array(
      select uid from cluster_upkeep join cluster_health using (uid)
      where (checks_due <= ${new Date(now)} or checks_due > ${overplanned})
        and reason = 'Healthy' and ${inShare(share)}
        and id not in (select unnest(${exceptIds}::int[]))
        and org <> all(${[...exceptOrgs, ...limiters.writes.stalled]}::text[])
      order by checks_due limit ${limit}
      for update of cluster_upkeep skip locked
    ))
    returning state as cluster, check_progress as progress`.execute(db);
  if (rows.length === 0) return [];
  const defined = await checksByOrg(db, [...new Set(rows.map(({ cluster }) => cluster.org))]);
  return rows.map(({ cluster, progress }) => ({
    cluster,
    progress,
    until,
    withinMs: claimMs - RESERVE_MS,
    checks: checksOf(parts, cluster, defined.get(cluster.org) ?? []),
  }));
}
