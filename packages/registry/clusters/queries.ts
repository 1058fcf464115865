import { sql } from 'kysely';
import {
  ANY_CONDITION,
  type AsOf,
  type BadPath,
  chooseEndpoint,
  type Cluster,
  type ClusterList,
  type ClusterListQuery,
  inVersionRange,
  isCheckType,
  type Labels,
  parseSelector,
  RollcallError,
} from '#contract';
import { batched } from '../store/batched.ts';
import type { Store } from '../store/parts.ts';
import { readInSnapshot } from '../store/snapshot.ts';
import type { Db } from '../store/tables.ts';
import { addAgentStatus } from './agent-status.ts';
import { fleetAt, resolveAsOf } from './as-of.ts';
import { byName, type ClusterState } from './cluster-state.ts';
import { readExpiries } from './expiry.ts';
import { loadCluster } from './projection.ts';
import { checkTimes, listBytes, listTooLarge, type Row, scanClusters } from './scan.ts';
import type { WithUnrecorded } from './unrecorded.ts';

/** The same for a name that is unknown and for one that belongs to another org. */
export const unknownCluster = (name: string): RollcallError =>
  new RollcallError('not_found', `No cluster is named ${name}. List clusters to see the names.`);

/** Without heartbeats, as in the past, a condition was last checked when it last changed. */
function toCluster({ state, last_heartbeat, checked_at }: Row): Cluster {
  const conditions = state.conditions.map(
    ({ type, status, reason, message, lastTransitionTime, blind, severity }) => {
      const lastHeartbeatTime =
        (isCheckType(type) ? checked_at : last_heartbeat) ?? lastTransitionTime;
      return {
        type,
        status,
        reason,
        message,
        lastTransitionTime,
        blind,
        severity,
        lastHeartbeatTime,
      };
    },
  );
  const { skipChecks = [], impersonate = false } = state;
  // An object that keeps its shape is copied many times faster, which a long list feels.
  const shown = {
    ...state,
    skipChecks,
    impersonate,
    conditions,
    troubles: undefined,
    position: undefined,
  };
  return shown;
}

/** Without the ids of probers, which are the operator's business. */
const badPath = sql<BadPath | null>`case when bad_path is not null then
  (bad_path::jsonb - 'prober') || jsonb_build_object('probedFrom', (select location from probers where probers.id = prober))
end`.as('bad_path');

const selectClusters = (db: Db, org: string) =>
  db
    .selectFrom('clusters')
    .leftJoin('cluster_health', 'cluster_health.uid', 'clusters.uid')
    .select(['state', ...checkTimes])
    .where('clusters.org', '=', org);

/** The name and labels of each cluster of an org, or of one. */
export function listLabels(
  db: Db,
  org: string,
  only?: string,
): Promise<{ name: string; labels: Labels }[]> {
  const query = db
    .selectFrom('clusters')
    .select(['name', sql<Labels>`state -> 'labels'`.as('labels')])
    .where('org', '=', org);
  return (only === undefined ? query : query.where('name', '=', only)).execute();
}

export async function requireCluster(db: Db, org: string, name: string): Promise<ClusterState> {
  const cluster = await loadCluster(db, org, name);
  if (!cluster) throw unknownCluster(name);
  return cluster;
}

async function showOne(db: Db, name: string, row: Row | undefined): Promise<Cluster> {
  if (!row) throw unknownCluster(name);
  const cluster = {
    ...toCluster(row),
    caData: row.ca_data ?? undefined,
    badPath: row.bad_path ?? undefined,
  };
  await addAgentStatus(db, [cluster]);
  return cluster;
}

export async function readCluster(db: Db, org: string, name: string): Promise<Cluster> {
  const row = await selectClusters(db, org)
    .select(['ca_data', badPath])
    .where('name', '=', name)
    .executeTakeFirst();
  return showOne(db, name, row);
}

const findCluster = batched(async (db, wanted: readonly { org: string; name: string }[]) => {
  const { rows } = await sql<Row & { place: number }>`
    select place, state, ca_data, ${badPath}, ${sql.join(checkTimes)}
    from unnest(${wanted.map(({ org }) => org)}::text[], ${wanted.map(({ name }) => name)}::text[])
      with ordinality as wanted (org, name, place)
    join clusters using (org, name) left join cluster_health using (uid)`.execute(db);
  const found = new Map(rows.map((row) => [row.place, row]));
  return wanted.map((_, index) => found.get(index + 1));
});

export async function getCluster(
  parts: Pick<Store, 'db' | 'limiters'> & WithUnrecorded,
  org: string,
  name: string,
  asOf?: AsOf,
): Promise<Cluster> {
  const { db, unrecorded, limiters } = parts;
  if (asOf === undefined) {
    const row = await findCluster(parts.db, { org, name });
    return showOne(db, name, row && { ...row, state: unrecorded.apply(row.state) });
  }
  const position = await resolveAsOf(db, org, asOf);
  const state = (await limiters.reads.run(org, () => fleetAt(db, org, position, [name]))).get(name);
  if (!state) throw unknownCluster(name);
  return toCluster({ state });
}

function filterOf({
  selector = '',
  provider,
  version,
  ready,
  failing,
  cursor = '',
}: ClusterListQuery): (row: Row) => boolean {
  const selects = parseSelector(selector);
  return ({ state }) =>
    state.name > cursor &&
    selects(state.labels) &&
    (provider === undefined || state.provider === provider) &&
    (version === undefined || inVersionRange(state.kubernetesVersion, version)) &&
    (failing === undefined ||
      state.conditions.some(
        ({ type, status }) => status === 'False' && (failing === ANY_CONDITION || type === failing),
      )) &&
    (ready === undefined ||
      state.conditions.some(
        ({ type, status }) => type === 'Ready' && status.toLowerCase() === ready.toLowerCase(),
      ));
}

function toPage(rows: Row[], position: number, more: boolean): ClusterList {
  const clusters = rows.map(toCluster);
  return { clusters, position, next: more ? clusters.at(-1)?.name : undefined };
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
  const { limit = Infinity } = query;
  return toPage(rows.slice(0, limit), position, rows.length > limit);
}

export function listClusters(
  parts: Pick<Store, 'db' | 'limiters'> & WithUnrecorded,
  org: string,
  query: ClusterListQuery,
): Promise<ClusterList> {
  const { db, unrecorded, limiters } = parts;
  const { asOf, cursor, limit, selector, expiresBefore } = query;
  if (asOf !== undefined && expiresBefore !== undefined) {
    throw new RollcallError(
      'invalid_request',
      "The log does not hold the expiry of servers' certificates, so ask about expiry for the present fleet only.",
    );
  }
  if (asOf !== undefined) return limiters.reads.run(org, () => listPast(db, org, query, asOf));
  const matches = filterOf(query);
  const count = unrecorded.count(org);
  const shown = (row: Row): Row =>
    count === 0 ? row : { ...row, state: unrecorded.apply(row.state) };
  return readInSnapshot(parts, org, async (tx, position) => {
    const scan = { cursor, limit, selector, bytes: listBytes(limit) };
    const expiring = expiresBefore ? await readExpiries(tx, org, expiresBefore) : undefined;
    const { rows, more } = await scanClusters(
      tx,
      org,
      scan,
      (row) => matches(shown(row)) && expiring?.(row.state).length !== 0,
    );
    if (more && limit === undefined) throw listTooLarge();
    const page = toPage(rows.map(shown), position, more);
    if (expiring) for (const cluster of page.clusters) cluster.expiring = expiring(cluster);
    await addAgentStatus(tx, page.clusters);
    return { ...page, unrecorded: count || undefined };
  });
}

/** The address of the cluster for a client: the longest matching clientCIDR, else its endpoint. */
export async function endpointFor(
  { db }: Pick<Store, 'db'>,
  org: string,
  name: string,
  clientIp: string,
): Promise<string> {
  const { serverEndpoints, endpoint } = await requireCluster(db, org, name);
  return chooseEndpoint(serverEndpoints, clientIp) ?? endpoint;
}
