import type { RollcallClient } from '#client';
import { clusterPatchSchema, type Cluster, type ClusterSettings } from '#contract';
import { patchBetween } from './merge-patch.ts';

/** Replaces each given setting whole, as a registration does, but leaves the credential alone. */
export function replaceSettings(
  client: RollcallClient,
  cluster: Cluster,
  settings: Partial<ClusterSettings>,
): Promise<Cluster> {
  const current = Object.entries(cluster).filter(([key]) => key in settings);
  const body = clusterPatchSchema.parse(patchBetween(Object.fromEntries(current), settings));
  return client.call('updateCluster', { name: cluster.name, body });
}
