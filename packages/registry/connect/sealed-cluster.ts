import { type Selectable, sql } from 'kysely';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { batched } from '../store/batched.ts';
import { cacheByLogPosition } from '../store/cache-by-log-position.ts';
import type { Db, Tables } from '../store/tables.ts';

/** A cluster, its credential still sealed, and its org's ranges, all from one moment. */
export type SealedCluster = Selectable<Tables['secrets']> & {
  state: ClusterState;
  cidrs: string[] | null;
  /** Of the org's log. */
  position: number;
};

/** By `org/name`. */
const read = batched(async (db, keys: readonly string[]) => {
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

const find = cacheByLogPosition(read);

/**
 * The lookup that every request to a registered cluster starts from. It sees each event at once, and
 * within a second what `rollcall admin` changes without one.
 */
export const findSealedCluster = (
  db: Db,
  org: string,
  name: string,
): Promise<SealedCluster | undefined> => find(db, `${org}/${name}`);
