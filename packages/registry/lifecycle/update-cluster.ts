import {
  type Cluster,
  type ClusterPatch,
  clusterSettingsSchema,
  defaultClusterSettings,
  parseInput,
} from '#contract';
import type { Principal } from '../access/principal.ts';
import { checkRevision, settingsOf } from '../clusters/decide.ts';
import { readCluster, requireCluster } from '../clusters/queries.ts';
import { reviewFreshness } from '../health/review-freshness.ts';
import { mergePatch } from '../store/merge-patch.ts';
import type { Store } from '../store/parts.ts';
import { write } from '../store/write.ts';
import { applySettings } from './apply-settings.ts';

export function updateCluster(
  parts: Store,
  principal: Principal,
  name: string,
  patch: ClusterPatch,
  ifMatch?: number[],
): Promise<Cluster> {
  return write(parts, principal, async (writer) => {
    const cluster = await requireCluster(writer.tx, writer.org, name);
    checkRevision(cluster, ifMatch);
    const merged = Object.assign(
      { ...defaultClusterSettings },
      mergePatch(settingsOf(cluster), patch),
    );
    const wanted = parseInput(clusterSettingsSchema, merged, 'patch');
    await applySettings(writer, principal, cluster, wanted);
    if ('renew' in patch || 'credentialExpires' in patch) await reviewFreshness(writer, name);
    return readCluster(writer.tx, writer.org, name);
  });
}
