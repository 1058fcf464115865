import { isRecord, type RollcallClient } from '#client';
import { clusterPatchSchema, type Cluster, type ClusterSettings } from '#contract';

/** The merge patch that turns one value into exactly another. */
function patchBetween(from: unknown, to: unknown): unknown {
  if (!isRecord(from) || !isRecord(to)) return to;
  const old = new Map(Object.entries(from));
  return Object.fromEntries<unknown>([
    ...[...old.keys()].map((key) => [key, null] as const),
    ...Object.entries(to).map(([key, value]) => [key, patchBetween(old.get(key), value)] as const),
  ]);
}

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
