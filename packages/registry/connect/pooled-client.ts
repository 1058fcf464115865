import { RollcallError } from '#contract';
import type { ClusterPool, Connection } from '#kube';
import type { WithPolicy } from '../access/operator-policy.ts';
import { policyWith } from '../access/orgs.ts';
import { type Opened, unseal } from '../secrets/vault.ts';
import type { Connector } from './connector.ts';
import type { Credential } from './credential.ts';
import type { SealedCluster } from './sealed-cluster.ts';

/** All that one request to a cluster needs. Keep it no longer than that request. */
export interface PooledClient {
  pool: ClusterPool;
  headers: Record<string, string | string[]>;
  connection: Connection;
  /** Call it when the cluster answers 401. */
  refused(): void;
}

/** A sealed cluster is cached for a second, and the requests of that second open it once. */
const openings = new WeakMap<SealedCluster, Opened<Credential>>();

export async function pooledClientFor(
  parts: Connector,
  sealed: SealedCluster,
): Promise<PooledClient> {
  const { org, uid, name } = sealed.state;
  const unavailable = (cause: string) =>
    new RollcallError('unavailable', `The credential of ${name} is not available: ${cause}`);
  const opened = openings.get(sealed) ?? unseal<Credential>(parts, { org, uid }, sealed);
  openings.set(sealed, opened);
  if ('problem' in opened) throw unavailable(`${opened.problem}.`);
  const stored = opened.value.connection;
  const resolved = await parts.credentialResolver.resolve(stored);
  if (resolved.reason !== 'Healthy') throw unavailable(resolved.message);

  const { connection } = resolved;
  const policy = policyWith(parts, org, sealed.cidrs ?? []);
  return {
    pool: parts.pools.get(`${uid} ${opened.generation}`, connection, policy),
    headers: connection.token ? { authorization: `Bearer ${connection.token}` } : {},
    connection,
    refused: () => parts.credentialResolver.forget(stored),
  };
}

/** Throws `address_not_allowed` if the org has lost the range in which an open connection was dialled. */
export function checkRanges(
  parts: WithPolicy,
  { pool }: PooledClient,
  opened: SealedCluster,
  { org, cidrs }: SealedCluster,
): void {
  if (cidrs?.join() === opened.cidrs?.join()) return;
  if (pool.isAllowedBy(policyWith(parts, org, cidrs ?? []))) return;
  throw new RollcallError(
    'address_not_allowed',
    `${opened.state.name} lies in no range allowed to this org. Ask the operator to grant it.`,
  );
}
