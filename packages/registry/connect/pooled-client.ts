import { RollcallError } from '#contract';
import type { ClusterPool, Connection } from '#kube';
import type { WithPolicy } from '../access/operator-policy.ts';
import { policyWith } from '../access/orgs.ts';
import { unseal } from '../secrets/vault.ts';
import type { Connector } from './connector.ts';
import type { Credential } from './credential.ts';
import type { SealedCluster } from './sealed-cluster.ts';

/** All that one request to a cluster needs. Keep it no longer than that request. */
export interface Line {
  pool: ClusterPool;
  headers: { authorization?: string };
  connection: Connection;
  /** Call it when the cluster answers 401. */
  refused(): void;
}

export async function openLine(registry: Connector, destination: SealedCluster): Promise<Line> {
  const { org, uid, name } = destination.state;
  const unavailable = (cause: string) =>
    new RollcallError('unavailable', `The credential of ${name} is not available: ${cause}`);
  const opened = unseal<Credential>(registry, { org, uid }, destination);
  if ('problem' in opened) throw unavailable(`${opened.problem}.`);
  const stored = opened.value.connection;
  const signed = await registry.signer.sign(stored);
  if (signed.reason !== 'Healthy') throw unavailable(signed.message);

  const { connection } = signed;
  const policy = policyWith(registry, org, destination.cidrs ?? []);
  return {
    pool: registry.pools.get(`${uid} ${opened.generation}`, connection, policy),
    headers: connection.token ? { authorization: `Bearer ${connection.token}` } : {},
    connection,
    refused: () => registry.signer.forget(stored),
  };
}

/** Throws `address_not_allowed` if the org has lost the range in which an open line was dialled. */
export function checkRanges(
  registry: WithPolicy,
  { pool }: Line,
  opened: SealedCluster,
  { org, cidrs }: SealedCluster,
): void {
  if (cidrs?.join() === opened.cidrs?.join()) return;
  if (pool.isAllowedBy(policyWith(registry, org, cidrs ?? []))) return;
  throw new RollcallError(
    'address_not_allowed',
    `${opened.state.name} lies in no range allowed to this org. Ask the operator to grant it.`,
  );
}
