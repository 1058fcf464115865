import { sql } from 'kysely';
import { defineProjection } from '../store/projection.ts';
import type { Db, Tx } from '../store/tables.ts';
import { applyEvents, clusterChanges, type ClusterState, type Fleet } from './cluster-state.ts';

const hasAlertOrIsBlind = ({ troubles, conditions }: ClusterState): boolean =>
  Object.keys(troubles).length > 0 || conditions.some((condition) => condition.blind);

/**
 * A cluster as a transaction last saved it. A command appends several events to one cluster and reads
 * it between them, while every other change of the org waits.
 */
const lastSaved = new WeakMap<Db, { org: string; name: string; json: string }>();

export async function loadClusters(db: Db, org: string, names: string[]): Promise<Fleet> {
  const saved = lastSaved.get(db);
  if (saved?.org === org && names.length === 1 && names[0] === saved.name)
    return new Map([[saved.name, JSON.parse(saved.json) as ClusterState]]);
  const rows = await db
    .selectFrom('clusters')
    .select(['state', 'ca_data'])
    .where('org', '=', org)
    .where('name', '=', sql<string>`any(${names}::text[])`)
    .execute();
  return new Map(
    rows.map((row) => [row.state.name, { ...row.state, caData: row.ca_data ?? undefined }]),
  );
}

export const loadCluster = async (
  db: Db,
  org: string,
  name: string,
): Promise<ClusterState | undefined> => (await loadClusters(db, org, [name])).get(name);

export async function loadByIdentity(
  db: Db,
  org: string,
  identities: string[],
): Promise<ClusterState[]> {
  const rows = await db
    .selectFrom('clusters')
    .select('state')
    .where('org', '=', org)
    .where('identity', '=', sql<string>`any(${identities}::text[])`)
    .execute();
  return rows.map((row) => row.state);
}

export async function saveClusters(tx: Tx, org: string, clusters: ClusterState[]): Promise<void> {
  const [first] = clusters;
  if (!first) return;
  lastSaved.set(tx, { org, name: first.name, json: JSON.stringify(first) });
  await sql`
    insert into clusters (org, name, uid, identity, is_default, troubled, deregister_at, state, ca_data)
    select ${org}, name, uid, identity, is_default, troubled, deregister_at, state::json, ca_data from unnest(
      ${clusters.map((cluster) => cluster.name)}::text[],
      ${clusters.map((cluster) => cluster.uid)}::uuid[],
      ${clusters.map((cluster) => cluster.identity)}::text[],
      ${clusters.map((cluster) => cluster.default)}::boolean[],
      ${clusters.map(hasAlertOrIsBlind)}::boolean[],
      ${clusters.map((cluster) => cluster.deregisterAt)}::text[]::timestamptz[],
      ${clusters.map(({ caData, ...state }) => JSON.stringify(state))}::text[],
      ${clusters.map((cluster) => cluster.caData ?? null)}::text[]
    ) as given (name, uid, identity, is_default, troubled, deregister_at, state, ca_data)
    on conflict (org, name) do update set
      uid = excluded.uid, identity = excluded.identity, is_default = excluded.is_default,
      troubled = excluded.troubled, deregister_at = excluded.deregister_at,
      state = excluded.state, ca_data = excluded.ca_data`.execute(tx);
}

export const clustersProjection = defineProjection({
  tables: ['clusters'],
  events: clusterChanges,
  async apply(tx, events) {
    const org = events[0]?.org;
    if (org === undefined) return;
    const names = [...new Set(events.map((event) => event.cluster))];
    const fleet = await loadClusters(tx, org, names);
    applyEvents(fleet, events);
    await saveClusters(tx, org, [...fleet.values()]);
    const removed = names.filter((name) => !fleet.has(name));
    if (removed.length === 0) return;
    lastSaved.delete(tx);
    await tx.deleteFrom('clusters').where('org', '=', org).where('name', 'in', removed).execute();
  },
});
