import type { ClusterPools, CredentialResolver } from '#kube';
import type { WithPolicy } from '../access/operator-policy.ts';
import type { WithAgents } from '../agents/agent-dialer.ts';
import type { Vault } from '../secrets/vault.ts';

/** What it takes to reach a cluster. */
export interface Connector extends Vault, WithPolicy, WithAgents {
  readonly credentialResolver: CredentialResolver;
  readonly pools: ClusterPools;
}
