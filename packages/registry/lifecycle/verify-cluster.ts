import { ClusterClient, ReadinessProbe, SLOW_READYZ } from '#kube';
import { failureToError } from '../connect/failure-error.ts';
import { type InventoryResult, inspectCluster } from '../health/inspect-cluster.ts';

export interface Verification extends InventoryResult {
  /** The first round, which may find the control plane unhealthy. */
  round: { reason: 'Healthy' | 'ControlPlaneUnhealthy'; message: string; latencyMs: number };
}

/** Proves a credential, probes once and takes the inventory, or throws the reason to refuse. */
export async function verifyCluster(
  client: ClusterClient,
  timeoutMs: number,
): Promise<Verification> {
  const proof = await client.authenticate(timeoutMs);
  if (proof.reason !== 'Healthy') throw failureToError(proof);

  const started = performance.now();
  const probed = await new ReadinessProbe(client).run(timeoutMs);
  const latencyMs = Math.round(performance.now() - started);
  // The server has just answered, and the inventory asks it again, so it is /readyz alone that is slow.
  const { reason, message } = probed.reason === 'Timeout' ? SLOW_READYZ : probed;
  if (reason !== 'Healthy' && reason !== 'ControlPlaneUnhealthy')
    throw failureToError({ reason, message });

  const inspected = await inspectCluster(client, timeoutMs);
  if (inspected.reason !== 'Healthy') throw failureToError(inspected);
  return { ...inspected, round: { reason, message, latencyMs } };
}
