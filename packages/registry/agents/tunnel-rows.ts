// Which replica holds which tunnel. None of this takes a log's lock, or is an event.
import { sql } from 'kysely';
import { batched } from '../store/batched.ts';
import type { Db } from '../store/tables.ts';

export const LEASE_MS = 15_000;
/** Tunnels that Rollcall dropped are remembered while a replica takes agents for this long. */
export const DROPPED_MS = 60_000;
/** For this long after a replica was impaired, any missing agent may be Rollcall's fault. */
const IMPAIRED_MS = 30_000;

const fromNow = (ms: number) => sql<Date>`now() + ${ms}::int * interval '1 ms'`;

export interface TunnelRow {
  replica: string;
  number: number;
  uid: string;
  generation: number;
  version: string;
  identified: boolean;
}

/** One way to a cluster: a tunnel, and the replica that holds it. */
export interface Route {
  replica: string;
  url: string;
  number: number;
  /** Whether its agent has said which cluster it is in. */
  identified: boolean;
}

export interface Routes {
  joined: boolean;
  /** Newest first. */
  routes: Route[];
  /** Whether Rollcall may have ended a tunnel of the cluster, which has not come back. */
  dropped: boolean;
  /** Whether any replica takes agents. */
  accepting: boolean;
}

export async function renewLease(
  db: Db,
  id: string,
  url: string,
  impaired: boolean,
): Promise<void> {
  const lease = { expires: fromNow(LEASE_MS), ...(impaired && { impaired: fromNow(0) }) };
  await db
    .insertInto('api_replicas')
    .values({ id, url, ...lease })
    .onConflict((conflict) => conflict.column('id').doUpdateSet(lease))
    .execute();
}

/** The replica's rows stay, and show that its tunnels were dropped. */
export async function endLease(db: Db, id: string): Promise<void> {
  await db
    .updateTable('api_replicas')
    .set({ expires: fromNow(0) })
    .where('id', '=', id)
    .execute();
}

/** A cluster whose agent is back has no dropped tunnel any more. */
export const insertTunnel = batched(async (db, tunnels: readonly TunnelRow[]) => {
  await sql`
    with joined as (
      select * from json_to_recordset(${JSON.stringify(tunnels)}::text::json)
        as given (replica uuid, number int, uid uuid, generation int, version text, identified boolean)
    ), replaced as (
      delete from agent_tunnels
      where uid = any(array(select uid from joined))
        and replica in (select id from api_replicas where expires <= now())
        and replica not in (select replica from joined)
    )
    insert into agent_tunnels select *, now() from joined`.execute(db);
  return tunnels.map(() => undefined);
});

/** A replica's rows, and those of them whose token still exists. */
export async function readTunnelNumbers(
  db: Db,
  replica: string,
): Promise<{ all: number[]; revoked: number[] }> {
  const { rows } = await sql<{ all: number[] | null; revoked: number[] | null }>`
    select array_agg(number) as all, array_agg(number) filter (where hash is null) as revoked
    from agent_tunnels left join agent_tokens using (uid, generation)
    where replica = ${replica}`.execute(db);
  return { all: rows[0]?.all ?? [], revoked: rows[0]?.revoked ?? [] };
}

/** Notes on each cluster when its tunnel closed. A row that a command holds goes without. */
const noteLeaving = sql`
  update agents set left_at = closed.time, version = closed.version from closed
  where agents.uid = closed.uid and agents.uid = any(array(
    select uid from agents where uid in (select uid from closed) for no key update skip locked))`;

export async function deleteTunnels(db: Db, replica: string, numbers: number[]): Promise<void> {
  await sql`
    with closed as (
      delete from agent_tunnels where replica = ${replica} and number = any(${numbers}::int[])
      returning uid, version, now() as time
    ) ${noteLeaving}`.execute(db);
}

/** Forgets the replicas that ended long ago. An agent that is still away is then at fault itself. */
export async function forgetEndedReplicas(db: Db): Promise<void> {
  await sql`
    with ended as (
      delete from api_replicas where expires < ${fromNow(-DROPPED_MS)} returning id, expires
    ), closed as (
      delete from agent_tunnels using ended where replica = id
      returning uid, version, expires as time
    ) ${noteLeaving}`.execute(db);
}

/** Undefined for a cluster that is not reached through agents any more. */
export const findRoutes = batched(async (db, uids: readonly string[]) => {
  const { rows } = await sql<Routes & { uid: string }>`
    select uid, agents.version is not null as joined,
      coalesce(json_agg(json_build_object('replica', replica, 'url', url, 'number', number, 'identified', identified)
        order by since desc) filter (where expires > now()), '[]') as routes,
      coalesce(bool_or(expires <= now()), false)
        or exists (select from api_replicas where impaired > ${fromNow(-IMPAIRED_MS)}) as dropped,
      exists (select from api_replicas where expires > now()) as accepting
    from agents left join (
      agent_tunnels join agent_tokens using (uid, generation) join api_replicas on id = replica
    ) using (uid)
    where uid = any(${uids}::uuid[])
    group by uid, agents.version`.execute(db);
  const found = new Map<string, Routes>(rows.map((row) => [row.uid, row]));
  return uids.map((uid) => found.get(uid));
});
