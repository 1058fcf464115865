import { type Selectable, sql } from 'kysely';
import type { Dispatcher } from 'undici';
import { RollcallError } from '#contract';
import { basePathOf, type Connection } from '#kube';
import { policyWith } from '../access/orgs.ts';
import { batched } from '../batched.ts';
import type { ClusterState } from '../clusters/cluster-state.ts';
import type { Credential } from '../clusters/credential.ts';
import { unknownCluster } from '../clusters/queries.ts';
import type { Registry } from '../registry.ts';
import { unseal } from '../secrets/vault.ts';
import type { Tables } from '../tables.ts';

/** A cluster, its credential still sealed, and its org's ranges, all from one moment. */
export type Destination = Selectable<Tables['secrets']> & {
  state: ClusterState;
  cidrs: string[] | null;
};

const find = batched(async ({ db }, wanted: readonly { org: string; name: string }[]) => {
  const { rows } = await sql<Destination>`
    select state, cidrs, generation, key_id, wrapped_key, ciphertext
    from clusters left join org_ranges using (org) left join secrets on secrets.uid = clusters.uid::text
    where (clusters.org, name) in (
      select * from unnest(${wanted.map(({ org }) => org)}::text[], ${wanted.map(({ name }) => name)}::text[]))
  `.execute(db);
  const found = new Map(rows.map((row) => [`${row.state.org}/${row.state.name}`, row]));
  return wanted.map(({ org, name }) => found.get(`${org}/${name}`));
});

export async function findDestination(
  registry: Registry,
  org: string,
  name: string,
): Promise<Destination> {
  const destination = await find(registry, { org, name });
  if (!destination) throw unknownCluster(name);
  return destination;
}

/** All that one request to a cluster needs. Keep it no longer than that request. */
export interface Line {
  dispatcher: Dispatcher;
  basePath: string;
  headers: { authorization?: string };
  connection: Connection;
  /** Call it when the cluster answers 401. */
  refused(): void;
}

export async function openLine(registry: Registry, destination: Destination): Promise<Line> {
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
    dispatcher: registry.pools.get(`${uid} ${opened.generation}`, connection, policy),
    basePath: basePathOf(connection),
    headers: connection.token ? { authorization: `Bearer ${connection.token}` } : {},
    connection,
    refused: () => registry.signer.forget(stored),
  };
}
