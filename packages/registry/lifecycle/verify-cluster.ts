import { ClusterLink, ReadinessProbe, SLOW_READYZ } from '#kube';
import { refusal } from '../connect/failure-error.ts';
import { type Survey, survey } from '../health/survey.ts';

export interface Examination extends Survey {
  /** The first round, which may find the control plane unhealthy. */
  round: { reason: 'Healthy' | 'ControlPlaneUnhealthy'; message: string; latencyMs: number };
}

/** Proves a credential, probes once and takes the inventory, or throws the reason to refuse. */
export async function examine(link: ClusterLink, timeoutMs: number): Promise<Examination> {
  const proof = await link.authenticate(timeoutMs);
  if (proof.reason !== 'Healthy') throw refusal(proof);

  const started = performance.now();
  const probed = await new ReadinessProbe(link).run(timeoutMs);
  const latencyMs = Math.round(performance.now() - started);
  // The server has just answered, and the survey asks it again, so it is /readyz alone that is slow.
  const { reason, message } = probed.reason === 'Timeout' ? SLOW_READYZ : probed;
  if (reason !== 'Healthy' && reason !== 'ControlPlaneUnhealthy')
    throw refusal({ reason, message });

  const surveyed = await survey(link, timeoutMs);
  if (surveyed.reason !== 'Healthy') throw refusal(surveyed);
  return { ...surveyed, round: { reason, message, latencyMs } };
}
