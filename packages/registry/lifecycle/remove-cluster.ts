import { checkScope } from '../access/confine.ts';
import type { Principal } from '../access/principal.ts';
import { forgetAgents } from '../agents/tokens.ts';
import { about } from '../clusters/cluster-state.ts';
import { checkRevision } from '../clusters/decide.ts';
import { loadCluster } from '../clusters/projection.ts';
import { destroySecrets } from '../secrets/vault.ts';
import type { Store } from '../store/parts.ts';
import { system, write, type Writer } from '../store/write.ts';
import { checkReimport } from './bridge-escalation.ts';

export async function deregister(
  writer: Writer,
  clusters: { name: string; uid: string }[],
): Promise<void> {
  if (clusters.length === 0) return;
  const uids = clusters.map(({ uid }) => uid);
  await writer.append(
    clusters.map((one) => ({ type: 'ClusterDeregistered', ...about(one), data: {} })),
  );
  await destroySecrets(writer.tx, uids);
  await forgetAgents(writer.tx, uids);
  await writer.tx.deleteFrom('cluster_health').where('uid', 'in', uids).execute();
}

/** Removes a cluster, or returns false for an unknown name. It never contacts the cluster. */
export function removeCluster(
  parts: Store,
  principal: Principal,
  name: string,
  ifMatch?: number[],
): Promise<boolean> {
  return write(parts, principal, async (writer) => {
    const cluster = await loadCluster(writer.tx, writer.org, name);
    if (!cluster) return false;
    checkScope(principal, cluster);
    checkRevision(cluster, ifMatch);
    await checkReimport(writer, principal, cluster);
    await deregister(writer, [cluster]);
    return true;
  });
}

const selectExpired = ({ db, clock }: Pick<Store, 'db' | 'clock'>) =>
  db.selectFrom('clusters').where('deregister_at', '<=', new Date(clock.now()));

/** The orgs with a cluster whose ttl has passed. */
export async function orgsWithExpired(parts: Pick<Store, 'db' | 'clock'>): Promise<string[]> {
  const rows = await selectExpired(parts).select('org').distinct().execute();
  return rows.map(({ org }) => org);
}

/** Deregisters an org's clusters whose ttl has passed. */
export async function removeExpired(parts: Store, org: string): Promise<void> {
  const due = await selectExpired(parts).select('name').where('org', '=', org).execute();
  for (const { name } of due) {
    await write(parts, system(org, 'ttl'), async (writer) => {
      const cluster = await loadCluster(writer.tx, org, name);
      if (cluster?.deregisterAt && cluster.deregisterAt <= writer.time.toISOString())
        await deregister(writer, [cluster]);
    });
  }
}
