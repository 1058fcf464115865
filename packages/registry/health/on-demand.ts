import type { Cluster, LiveStatus } from '#contract';
import { checkScope } from '../access/confine.ts';
import type { Principal } from '../access/principal.ts';
import { readCluster, requireCluster } from '../clusters/queries.ts';
import type { Connector } from '../connect/connector.ts';
import { failureToError } from '../connect/failure-error.ts';
import { withClient } from '../connect/with-client.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import type { WithChecks } from './checks/look.ts';
import { lookNow, recordLookNow } from './checks/on-request.ts';
import { inspectCluster } from './inspect-cluster.ts';
import { recordInventory } from './inventory.ts';
import { probeTiming } from './probe-timing.ts';
import { reviewFreshness } from './review-freshness.ts';
import { writeIfUnchanged } from './tasks.ts';

/** Asks the cluster for its version now, and records nothing. */
export async function liveStatus(
  parts: Connector & WithSettings,
  org: string,
  name: string,
): Promise<LiveStatus> {
  const cluster = await requireCluster(parts.db, org, name);
  const { timeoutMs } = probeTiming(parts.settings, cluster.probe);
  const outcome = await withClient(parts, cluster, (client) => client.version(timeoutMs));
  if (outcome.reason === 'Healthy') return { connected: true, version: outcome.version };
  if (outcome.reason === 'LocalFault') throw failureToError(outcome);
  return { connected: false, reason: outcome.reason, message: outcome.message };
}

/** Takes the inventory and runs the checks now, and records both as a prober would. */
export async function refreshCluster(
  parts: Store & Connector & WithSettings & WithChecks,
  principal: Principal,
  name: string,
): Promise<Cluster> {
  const { org } = principal;
  const cluster = await requireCluster(parts.db, org, name);
  checkScope(principal, cluster);
  const { timeoutMs } = probeTiming(parts.settings, cluster.probe);
  const found = await withClient(parts, cluster, async (client) => {
    const inspected = await inspectCluster(client, timeoutMs);
    if (inspected.reason !== 'Healthy') return inspected;
    return {
      ...inspected,
      look: await lookNow(parts, client, { ...cluster, ...inspected.inventory }),
    };
  });
  if (found.reason !== 'Healthy') throw failureToError(found);
  await writeIfUnchanged(parts, { cluster }, async (writer) => {
    await recordInventory(parts, writer, name, found);
    await reviewFreshness(writer, name);
    await recordLookNow(parts, writer, name, found.look);
  });
  return readCluster(parts.db, org, name);
}
