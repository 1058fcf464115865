import { type Selectable, sql } from 'kysely';
import { RollcallError } from '#contract';
import type { ClusterPool, Connection } from '#kube';
import { policyWith } from '../access/orgs.ts';
import type { ClusterState } from '../clusters/cluster-state.ts';
import type { Registry } from '../open.ts';
import { unseal } from '../secrets/vault.ts';
import { batched } from '../store/batched.ts';
import { remembered } from '../store/cache-by-log-position.ts';
import type { Tables } from '../store/tables.ts';
import type { Credential } from './credential.ts';

/** A cluster, its credential still sealed, and its org's ranges, all from one moment. */
export type SealedCluster = Selectable<Tables['secrets']> & {
  state: ClusterState;
  cidrs: string[] | null;
  /** Of the org's log. */
  position: number;
};

/** By `org/name`. */
const read = batched(async ({ db }, keys: readonly string[]) => {
  const { rows } = await sql<SealedCluster>`
    select clusters.org, position, state, cidrs, generation, key_id, wrapped_key, ciphertext
    from clusters join log_heads using (org) left join org_ranges using (org)
      left join secrets on secrets.uid = clusters.uid::text
    where (clusters.org, name) in (
      select split_part(key, '/', 1), split_part(key, '/', 2) from unnest(${keys}::text[]) as key)
  `.execute(db);
  const found = new Map(rows.map((row) => [`${row.org}/${row.state.name}`, row]));
  return keys.map((key) => found.get(key));
});
const find = remembered(read);

export const findDestination = (
  registry: Registry,
  org: string,
  name: string,
): Promise<SealedCluster | undefined> => find(registry, `${org}/${name}`);

/** All that one request to a cluster needs. Keep it no longer than that request. */
export interface Line {
  pool: ClusterPool;
  headers: { authorization?: string };
  connection: Connection;
  /** Call it when the cluster answers 401. */
  refused(): void;
}

export async function openLine(registry: Registry, destination: SealedCluster): Promise<Line> {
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
  registry: Registry,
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
