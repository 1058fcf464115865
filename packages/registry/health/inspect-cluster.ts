import type { ClusterInventory } from '#contract';
import {
  type CertificateExpiry,
  type Outcome,
  readServerInfo,
  type Requester,
  takeInventory,
} from '#kube';

/** Listing a page of nodes may take longer than a health check. */
const LEAST_INVENTORY_TIMEOUT_MS = 10_000;

/** What one inventory saw. */
export interface InventoryResult {
  inventory: ClusterInventory;
  /** The first to expire of the certificates that the connection relies on. */
  certificate: CertificateExpiry | undefined;
  /** What the cluster's clock read, in milliseconds, and `performance.now()` at that moment. */
  clock: { time: number; readAt: number } | undefined;
}

export async function inspectCluster(
  client: Requester,
  timeoutMs: number,
): Promise<Outcome<InventoryResult>> {
  const server = await readServerInfo(client, timeoutMs);
  if (server.reason !== 'Healthy') return server;
  const clock = server.time ? { time: server.time, readAt: performance.now() } : undefined;
  const taken = await takeInventory(client, Math.max(timeoutMs, LEAST_INVENTORY_TIMEOUT_MS));
  if (taken.reason !== 'Healthy') return taken;
  return {
    ...taken,
    inventory: { ...taken.inventory, kubernetesVersion: server.version },
    certificate: server.certificate,
    clock,
  };
}
