import { policyFor } from '../access/orgs.ts';
import { openCredential } from '../clusters/credential.ts';
import { decideInventory } from '../clusters/decide.ts';
import { type Survey, survey, withLink } from '../clusters/examine.ts';
import { requireCluster } from '../clusters/queries.ts';
import type { Registry } from '../registry.ts';
import type { Writer } from '../write.ts';
import { decideCondition, type Verdict } from './conditions.ts';
import { probeTiming } from './probe-timing.ts';
import { reviewFreshness } from './review-freshness.ts';
import { type Chore, writeIfUnchanged } from './upkeep.ts';

function nodesVerdict({ inventory, notReadyNodes }: Survey): Verdict {
  const type = 'NodesReady';
  if (notReadyNodes === null) {
    return {
      type,
      status: 'Unknown',
      reason: 'Forbidden',
      message: 'The credential may not list nodes.',
    };
  }
  if (notReadyNodes === 0) return { type, status: 'True', reason: 'AllNodesReady', message: '' };
  const message = `${notReadyNodes} of ${inventory.nodes} nodes are not ready.`;
  return { type, status: 'False', reason: 'NodesNotReady', message };
}

/** A known identity outlives a credential that may not read it, unless `forgetIdentity` is set. */
export async function recordSurvey(
  { settings }: Registry,
  writer: Writer,
  name: string,
  found: Survey,
  { forgetIdentity = false } = {},
): Promise<void> {
  const { tx, org, time } = writer;
  const cluster = await requireCluster(tx, org, name);
  const identity = found.inventory.identity ?? (forgetIdentity ? null : cluster.identity);
  await writer.append([
    ...decideInventory(cluster, { ...found.inventory, identity }),
    ...decideCondition(cluster, nodesVerdict(found), time),
  ]);
  await tx
    .updateTable('cluster_health')
    .set({ inventory_at: time, inventory_stale: false })
    .where('uid', '=', cluster.uid)
    .execute();
  // The jitter spreads clusters that were registered together.
  const due = new Date(+time + settings.inventoryInterval * (0.8 + 0.4 * Math.random()));
  await tx
    .updateTable('cluster_upkeep')
    .set({ inventory_due: due, server_expires: found.serverExpires })
    .where('uid', '=', cluster.uid)
    .execute();
}

/** A failure records nothing: the chore comes due again, and the sweep minds NodesReady. */
export async function refreshInventory(registry: Registry, { cluster }: Chore): Promise<void> {
  const opened = await openCredential(registry, cluster);
  if ('problem' in opened) return;
  const { timeoutMs } = probeTiming(registry.settings, cluster.probe);
  const policy = await policyFor(registry, cluster.org);
  const found = await withLink(opened.value.connection, policy, (link) => survey(link, timeoutMs));
  if (found.reason !== 'Healthy') return;
  await writeIfUnchanged(registry, cluster, async (writer) => {
    await recordSurvey(registry, writer, cluster.name, found);
    await reviewFreshness(writer, cluster.name);
  });
}
