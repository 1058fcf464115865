import { sql } from 'kysely';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { loadCluster } from '../clusters/projection.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import { system, write, type Writer } from '../store/write.ts';
import { inShare, type Share } from './sharing/share.ts';

/** A claimed task comes due again after this long, unless its end sets another time. */
const CLAIM_MS = 60_000;

export type TaskKind = 'inventory' | 'credential';

/** Slow work on one cluster that has come due. */
export interface Task {
  cluster: ClusterState;
  renewAt: Date | null;
  serverExpires: Date | null;
  /** Says whether the prober that claimed it has held its lease since. */
  isLeased?: () => boolean;
}

/**
 * Takes the tasks that are longest overdue. No two probers take the same one. Those of an org whose
 * log is held are left, since they would fill every place while they wait.
 */
export async function claimTasks(
  { db, clock, settings, limiters }: Store & WithSettings,
  kind: TaskKind,
  share: Share,
  limit: number,
): Promise<Task[]> {
  const due = sql.ref(`${kind}_due`);
  const now = clock.now();
  const claimMs = kind === 'inventory' ? Math.min(CLAIM_MS, settings.inventoryInterval) : CLAIM_MS;
  // An inventory that lies this far ahead was planned under a longer interval.
  const overplanned = new Date(now + 2 * settings.inventoryInterval);
  const isDue =
    kind === 'inventory'
      ? sql`(${due} <= ${new Date(now)} or ${due} > ${overplanned}) and reason = 'Healthy'`
      : sql`${due} <= ${new Date(now)}`;
  const { rows } = await sql<Task>`
    update cluster_upkeep as upkeep set ${due} = ${new Date(now + claimMs)}
    from clusters
    where clusters.uid = upkeep.uid and upkeep.uid = any(array(
      select uid from cluster_upkeep join cluster_health using (uid)
      where ${isDue} and ${inShare(share)}
        and org <> all(${limiters.writes.stalled}::text[])
      order by ${due} limit ${limit}
      for update of cluster_upkeep skip locked
    ))
    returning state as cluster, renew_at as "renewAt", server_expires as "serverExpires"
  `.execute(db);
  return rows;
}

export async function scheduleInventoryNow(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  uid: string,
): Promise<void> {
  const due = new Date(clock.now());
  await db
    .updateTable('cluster_upkeep')
    .set({ inventory_due: due })
    .where('uid', '=', uid)
    .execute();
}

/** Records the end of a task, unless the cluster was removed or rotated, or the lease passed. */
export function writeIfUnchanged(
  parts: Store,
  { cluster: seen, isLeased }: Pick<Task, 'cluster' | 'isLeased'>,
  work: (writer: Writer, current: ClusterState) => Promise<void>,
): Promise<void> {
  return write(parts, system(seen.org, 'prober'), async (writer) => {
    const current = await loadCluster(writer.tx, seen.org, seen.name);
    if (current?.uid !== seen.uid || isLeased?.() === false) return;
    if (current.credential.generation === seen.credential.generation) await work(writer, current);
  });
}
