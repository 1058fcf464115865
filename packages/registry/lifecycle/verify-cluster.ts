import { type ClusterInventory, type ErrorCode, RollcallError } from '#contract';
import {
  type CertificateExpiry,
  ClusterLink,
  type Connection,
  type Failure,
  type LinkOptions,
  type Outcome,
  ReadinessProbe,
  readServerInfo,
  SLOW_READYZ,
  takeInventory,
} from '#kube';
import { policyFor } from '../access/orgs.ts';
import type { Registry } from '../open.ts';

/** Listing a page of nodes may take longer than a health check. */
const LEAST_INVENTORY_TIMEOUT_MS = 10_000;

/** What one inventory saw. */
export interface Survey {
  inventory: ClusterInventory;
  notReadyNodes: number | null;
  /** The first to expire of the certificates that the connection relies on. */
  certificate: CertificateExpiry | undefined;
  /** What the cluster's clock read, in milliseconds, and `performance.now()` at that moment. */
  clock: { time: number; readAt: number } | undefined;
}

/** Runs work on a connection of its own, which delays no probe. */
export async function withLink<T>(
  registry: Registry,
  org: string,
  connection: Connection,
  work: (link: ClusterLink) => Promise<T>,
  admitDial?: LinkOptions['admitDial'],
): Promise<T> {
  const policy = await policyFor(registry, org);
  const link = new ClusterLink(connection, policy, { signer: registry.signer, admitDial });
  try {
    return await work(link);
  } finally {
    link.close();
  }
}

export async function survey(
  link: ClusterLink,
  timeoutMs: number,
  pageTimeoutMs = Math.max(timeoutMs, LEAST_INVENTORY_TIMEOUT_MS),
): Promise<Outcome<Survey>> {
  const server = await readServerInfo(link, timeoutMs);
  if (server.reason !== 'Healthy') return server;
  const clock = server.time ? { time: server.time, readAt: performance.now() } : undefined;
  const taken = await takeInventory(link, pageTimeoutMs);
  if (taken.reason !== 'Healthy') return taken;
  const { notReadyNodes, ...counts } = taken.inventory;
  return {
    ...taken,
    inventory: { ...counts, kubernetesVersion: server.version },
    notReadyNodes,
    certificate: server.certificate,
    clock,
  };
}

const REJECTED: [ErrorCode, string] = [
  'credential_rejected',
  'Send a credential that kubectl can use.',
];

const refusals: Partial<Record<Failure['reason'], [ErrorCode, string]>> = {
  AddressNotAllowed: ['address_not_allowed', ''],
  Unauthorized: REJECTED,
  Forbidden: REJECTED,
  CredentialUnavailable: ['credential_rejected', 'Ask the operator to check it.'],
  TLSError: ['cluster_unreachable', "Check the CA and the server's name."],
  Throttled: ['cluster_unreachable', 'The API server is shedding load. Try again later.'],
  LocalFault: ['unavailable', 'The fault is on the side of the registry. Try again.'],
};

export function refusal({ reason, message }: Failure): RollcallError {
  const [code, remedy] = refusals[reason] ?? [
    'cluster_unreachable',
    'Check that the API server is up and can be reached from the registry.',
  ];
  return new RollcallError(code, `${reason}: ${message.replace(/\.$/, '')}. ${remedy}`.trim());
}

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
