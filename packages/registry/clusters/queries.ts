import { sql } from 'kysely';
import {
  type AsOf,
  type Cluster,
  type ClusterList,
  type ClusterListQuery,
  parseSelector,
  RollcallError,
} from '#contract';
import { readHead } from '#events';
import { batched } from '../batched.ts';
import type { Registry } from '../registry.ts';
import type { Db } from '../tables.ts';
import { fleetAt, resolveAsOf } from './as-of.ts';
import { byName, type ClusterState } from './cluster-state.ts';
import { loadCluster } from './projection.ts';

/** The least number of rows read at a time while a filter fills a page. */
const SCAN_BATCH = 1000;

export interface Row {
  state: ClusterState;
  last_heartbeat?: string | null;
  inventory_at?: string | null;
  ca_data?: string | null;
}

/** The same for a name that is unknown and for one that belongs to another org. */
export const unknownCluster = (name: string): RollcallError =>
  new RollcallError('not_found', `No cluster is named ${name}. List clusters to see the names.`);

/** Without heartbeats, as in the past, a condition was last checked when it last changed. */
function toCluster({ state, last_heartbeat, inventory_at }: Row): Cluster {
  const conditions = state.conditions.map(
    ({ type, status, reason, message, lastTransitionTime, blind }) => {
      const lastHeartbeatTime =
        (type === 'NodesReady' ? inventory_at : last_heartbeat) ?? lastTransitionTime;
      return { type, status, reason, message, lastTransitionTime, blind, lastHeartbeatTime };
    },
  );
  // An object that keeps its shape is copied many times faster, which a long list feels.
  const shown = { ...state, conditions, troubles: undefined, position: undefined };
  return shown;
}

/** As RFC 3339 text, since a long list would spend much of its time on Date objects. */
const timeText = <Column extends string>(column: Column) =>
  sql<
    string | null
  >`to_char(${sql.ref(column)} at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`.as(column);
const checkTimes = [timeText('last_heartbeat'), timeText('inventory_at')];

const selectClusters = (db: Db, org: string) =>
  db
    .selectFrom('clusters')
    .leftJoin('cluster_health', 'cluster_health.uid', 'clusters.uid')
    .select(['state', ...checkTimes])
    .where('clusters.org', '=', org);

export async function requireCluster(db: Db, org: string, name: string): Promise<ClusterState> {
  const cluster = await loadCluster(db, org, name);
  if (!cluster) throw unknownCluster(name);
  return cluster;
}

function withCa(name: string, row: Row | undefined): Cluster {
  if (!row) throw unknownCluster(name);
  return { ...toCluster(row), caData: row.ca_data ?? undefined };
}

export async function readCluster(db: Db, org: string, name: string): Promise<Cluster> {
  const row = await selectClusters(db, org)
    .select('ca_data')
    .where('name', '=', name)
    .executeTakeFirst();
  return withCa(name, row);
}

const findCluster = batched(async ({ db }, wanted: readonly { org: string; name: string }[]) => {
  const { rows } = await sql<Row & { place: number }>`
    select place, state, ca_data, ${sql.join(checkTimes)}
    from unnest(${wanted.map(({ org }) => org)}::text[], ${wanted.map(({ name }) => name)}::text[])
      with ordinality as wanted (org, name, place)
    join clusters using (org, name) left join cluster_health using (uid)`.execute(db);
  const found = new Map(rows.map((row) => [row.place, row]));
  return wanted.map((_, index) => found.get(index + 1));
});

export async function getCluster(
  registry: Registry,
  org: string,
  name: string,
  asOf?: AsOf,
): Promise<Cluster> {
  const { db, unrecorded } = registry;
  if (asOf === undefined) {
    const row = await findCluster(registry, { org, name });
    return withCa(name, row && { ...row, state: unrecorded.apply(row.state) });
  }
  const state = (await fleetAt(db, org, await resolveAsOf(db, org, asOf), [name])).get(name);
  if (!state) throw unknownCluster(name);
  return toCluster({ state });
}

function filterOf({
  selector = '',
  provider,
  ready,
  cursor = '',
}: ClusterListQuery): (row: Row) => boolean {
  const selects = parseSelector(selector);
  return ({ state }) =>
    state.name > cursor &&
    selects(state.labels) &&
    (provider === undefined || state.provider === provider) &&
    (ready === undefined ||
      state.conditions.some(
        ({ type, status }) => type === 'Ready' && status.toLowerCase() === ready.toLowerCase(),
      ));
}

function toPage(rows: Row[], position: number, limit = Infinity): ClusterList {
  const clusters = rows.slice(0, limit).map(toCluster);
  return { clusters, position, next: rows.length > limit ? clusters.at(-1)?.name : undefined };
}

async function listPast(
  db: Db,
  org: string,
  query: ClusterListQuery,
  asOf: AsOf,
): Promise<ClusterList> {
  const position = await resolveAsOf(db, org, asOf);
  const rows = [...(await fleetAt(db, org, position)).values()]
    .map(({ caData, ...state }) => ({ state }))
    .filter(filterOf(query))
    .sort((one, other) => byName(one.state, other.state));
  return toPage(rows, position, query.limit);
}

/** Runs reads on one snapshot, at the position that it is given. A watch after that misses nothing. */
export const inSnapshot = <Result>(
  db: Db,
  org: string,
  read: (tx: Db, position: number) => Promise<Result>,
): Promise<Result> =>
  db
    .transaction()
    .setIsolationLevel('repeatable read')
    .execute(async (tx) => read(tx, (await readHead(tx, org)).position));

/** The rows after a name that match, in order, until there is one more than `limit`. */
export async function scanClusters(
  db: Db,
  org: string,
  wanted: { cursor?: string; limit?: number; matches: (row: Row) => boolean; withCa?: boolean },
): Promise<Row[]> {
  const { limit = Infinity, matches, withCa = false } = wanted;
  let found: Row[] = [];
  let after: string | undefined = wanted.cursor ?? '';
  for (
    let size = limit + 1;
    after !== undefined && found.length <= limit;
    size = Math.max(size, SCAN_BATCH)
  ) {
    const rows: Row[] = await selectClusters(db, org)
      .$if(withCa, (query) => query.select('ca_data'))
      .where('name', '>', after)
      .orderBy('name')
      .limit(size === Infinity ? sql<number>`all` : size)
      .execute();
    found = found.concat(rows.filter(matches));
    after = rows.length === size ? rows.at(-1)?.state.name : undefined;
  }
  return found;
}

export function listClusters(
  { db, unrecorded }: Registry,
  org: string,
  query: ClusterListQuery,
): Promise<ClusterList> {
  if (query.asOf !== undefined) return listPast(db, org, query, query.asOf);
  const matches = filterOf(query);
  const count = unrecorded.count(org);
  const shown = (row: Row): Row =>
    count === 0 ? row : { ...row, state: unrecorded.apply(row.state) };
  return inSnapshot(db, org, async (tx, position) => {
    const rows = await scanClusters(tx, org, { ...query, matches: (row) => matches(shown(row)) });
    return { ...toPage(rows.map(shown), position, query.limit), unrecorded: count || undefined };
  });
}
