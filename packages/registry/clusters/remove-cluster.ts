import type { Registry } from '../registry.ts';
import { destroySecret } from '../secrets/vault.ts';
import { type Author, write } from '../write.ts';
import { about } from './cluster-state.ts';
import { checkRevision } from './decide.ts';
import { loadCluster } from './projection.ts';

/** False for an unknown name. It never contacts the cluster, so a dead one can be removed. */
export function removeCluster(
  registry: Registry,
  author: Author,
  name: string,
  ifMatch?: number[],
): Promise<boolean> {
  return write(registry, author, async (writer) => {
    const cluster = await loadCluster(writer.tx, writer.org, name);
    if (!cluster) return false;
    checkRevision(cluster, ifMatch);
    await writer.append([{ type: 'ClusterDeregistered', ...about(cluster), data: {} }]);
    await destroySecret(writer.tx, cluster.uid);
    await writer.tx.deleteFrom('cluster_health').where('uid', '=', cluster.uid).execute();
    return true;
  });
}
