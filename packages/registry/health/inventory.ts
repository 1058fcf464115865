import type { ClientOptions, Requester } from '#kube';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { decideInventory } from '../clusters/decide.ts';
import { requireCluster } from '../clusters/queries.ts';
import { pick } from '../collections.ts';
import type { Connector } from '../connect/connector.ts';
import { withClient } from '../connect/with-client.ts';
import type { Draft } from '../store/events.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import type { Writer } from '../store/write.ts';
import { inspectCluster, type InventoryResult } from './inspect-cluster.ts';
import { probeTiming } from './probe-timing.ts';
import { reviewFreshness } from './review-freshness.ts';
import { type Task, writeIfUnchanged } from './tasks.ts';

const SMALL_CLUSTER_NODES = 100;

/** A known identity outlives a credential that may not read it. */
const decideInventoryResult = (
  cluster: ClusterState,
  { inventory }: InventoryResult,
  known = cluster.identity,
): Draft[] => decideInventory(cluster, { ...inventory, identity: inventory.identity ?? known });

/** The jitter spreads clusters that were registered together. */
const nextInventory = ({ settings }: WithSettings, now: Date): Date =>
  new Date(+now + settings.inventoryInterval * (0.8 + 0.4 * Math.random()));

export async function recordInventory(
  parts: WithSettings,
  writer: Writer,
  name: string,
  found: InventoryResult,
  { forgetIdentity = false } = {},
): Promise<void> {
  const { tx, org, time } = writer;
  const cluster = await requireCluster(tx, org, name);
  await writer.append(
    decideInventoryResult(cluster, found, forgetIdentity ? null : cluster.identity),
  );
  await tx
    .updateTable('cluster_upkeep')
    .set({
      inventory_due: nextInventory(parts, time),
      server_expires: found.certificate?.expires ?? null,
      expiring_certificate: found.certificate
        ? JSON.stringify(pick(found.certificate, ['owner', 'kind', 'subject']))
        : null,
    })
    .where('uid', '=', cluster.uid)
    .execute();
}

/** True if the inventory found no news, which nearly all do. That is recorded without the log's lock. */
async function recordUnchanged(
  parts: Pick<Store, 'db' | 'clock'> & WithSettings,
  task: Task,
  found: InventoryResult,
): Promise<boolean> {
  const { cluster, serverExpires } = task;
  if (decideInventoryResult(cluster, found).length > 0) return false;
  if (found.certificate?.expires.getTime() !== serverExpires?.getTime()) return false;
  await parts.db
    .updateTable('cluster_upkeep')
    .set({ inventory_due: nextInventory(parts, new Date(parts.clock.now())) })
    .where('uid', '=', cluster.uid)
    .execute();
  return true;
}

async function inspectOnOwnConnection(
  parts: Connector & WithSettings,
  cluster: ClusterState,
  timeoutMs: number,
  admitDial: ClientOptions['admitDial'],
): Promise<InventoryResult | undefined> {
  const found = await withClient(parts, cluster, (client) => inspectCluster(client, timeoutMs), {
    admitDial,
  });
  return found.reason === 'Healthy' ? found : undefined;
}

/**
 * A small cluster is asked over the prober's `kept` client, which saves a handshake. A failure
 * records nothing: the task comes due again.
 */
export async function refreshInventory(
  parts: Store & Connector & WithSettings,
  task: Task,
  { kept, admitDial }: { kept?: Requester } & Pick<ClientOptions, 'admitDial'>,
): Promise<void> {
  const { cluster } = task;
  const { timeoutMs } = probeTiming(parts.settings, cluster.probe);
  const small = (cluster.nodes ?? 0) <= SMALL_CLUSTER_NODES;
  const quick = small && kept ? await inspectCluster(kept, timeoutMs) : undefined;
  const found =
    quick?.reason === 'Healthy'
      ? quick
      : await inspectOnOwnConnection(parts, cluster, timeoutMs, admitDial);
  if (!found || (await recordUnchanged(parts, task, found))) return;
  await writeIfUnchanged(parts, task, async (writer) => {
    await recordInventory(parts, writer, cluster.name, found);
    await reviewFreshness(writer, cluster.name);
  });
}
