import { sql } from 'kysely';
import { jsonTexts } from '#events';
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

/** The clusters that a transaction last read, until it saves any. The projection of a batch needs them again. */
const lastLoaded = new WeakMap<Db, { org: string; fleet: Fleet }>();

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
  const fleet: Fleet = new Map(
    rows.map(({ state, ca_data }) => [
      state.name,
      Object.assign(state, { caData: ca_data ?? undefined }),
    ]),
  );
  if (db.isTransaction && names.length > 1) lastLoaded.set(db, { org, fleet });
  return fleet;
}

function loadAgain(tx: Tx, org: string, names: string[]): Fleet | Promise<Fleet> {
  const loaded = lastLoaded.get(tx);
  const known = names.flatMap((name) => (loaded?.org === org && loaded.fleet.get(name)) || []);
  if (known.length < names.length) return loadClusters(tx, org, names);
  return new Map(known.map((cluster) => [cluster.name, cluster]));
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
  lastLoaded.delete(tx);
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
      ${jsonTexts(clusters.map(({ caData, ...state }) => JSON.stringify(state)))},
      ${clusters.map((cluster) => cluster.caData ?? null)}::text[]
    ) as given (name, uid, identity, is_default, troubled, deregister_at, state, ca_data)
    on conflict (org, name) do update set
      uid = excluded.uid, identity = excluded.identity, is_default = excluded.is_default,
      troubled = excluded.troubled, deregister_at = excluded.deregister_at,
      state = excluded.state, ca_data = excluded.ca_data`.execute(tx);
}

export const clustersProjection = defineProjection({
  tables: ['clusters', 'cluster_labels'],
  events: clusterChanges,
  async apply(tx, events) {
    const org = events[0]?.org;
    if (org === undefined) return;
    const names = [...new Set(events.map((event) => event.cluster))];
    const fleet = await loadAgain(tx, org, names);
    applyEvents(fleet, events);
    await saveClusters(tx, org, [...fleet.values()]);
    const removed = names.filter((name) => !fleet.has(name));
    if (removed.length === 0) return;
    lastSaved.delete(tx);
    await tx.deleteFrom('clusters').where('org', '=', org).where('name', 'in', removed).execute();
  },
});
