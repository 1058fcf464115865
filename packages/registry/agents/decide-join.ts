import { inventorySchema, RollcallError } from '#contract';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { decideInventory, findDuplicate } from '../clusters/decide.ts';
import type { Draft } from '../store/events.ts';

/** Throws unless an agent that reports this identity can be in the cluster. */
export function checkSameCluster(
  { name, identity: known }: { name: string; identity: string | null },
  identity: string | null,
): void {
  if (known === null || known === identity) return;
  throw new RollcallError(
    'different_cluster',
    identity === null
      ? `The agent may not read the namespace kube-system, so it cannot show that it is in ${name}. Apply its manifest again.`
      : `The agent is in another cluster than ${name}: kube-system has another UID. ` +
          'If the cluster was rebuilt, add it again with force.',
  );
}

/** `sameIdentity` are the org's clusters that have the identity that the agent reports. */
export function decideIdentity(
  cluster: ClusterState,
  identity: string | null,
  { forced, sameIdentity }: { forced: boolean; sameIdentity: ClusterState[] },
): Draft[] {
  if (identity === cluster.identity) return [];
  if (!forced) {
    checkSameCluster(cluster, identity);
    const duplicate = findDuplicate(cluster.namespaces, sameIdentity);
    if (duplicate) {
      throw new RollcallError(
        'duplicate_cluster',
        `The agent of ${cluster.name} is in a cluster that is already registered as ${duplicate.name}. ` +
          `Apply the manifest in the right cluster. If this is a clone, add ${cluster.name} again with force.`,
      );
    }
  }
  return decideInventory(cluster, { ...inventorySchema.parse(cluster), identity });
}
