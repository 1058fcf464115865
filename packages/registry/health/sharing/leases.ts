import { type RawBuilder, sql } from 'kysely';
import type { Prober } from '#contract';
import type { Db } from '../../store/tables.ts';

/** A prober that shares the fleet, or did until its lease passed. */
export interface Peer {
  id: string;
  location: string;
  leaving: boolean;
  /** Whether its lease holds. */
  live: boolean;
  /** Whether it has stopped, or its lease passed so long ago that it is not expected back. */
  gone: boolean;
}

export interface LeaseRequest {
  id: string;
  location: string;
  leaving: boolean;
  /** Of a prober with partitions, whose lease only puts it in the list of probers. */
  shards?: number[];
  /** 0 gives the lease up. */
  forMs: number;
}

/** What a prober needs to know of the others. */
export interface Membership {
  /** The other probers that share the fleet. */
  peers: Peer[];
  /** Of the placements. */
  revision: number;
}

/** `wasBroken` says whether the prober had no lease, or one that had passed. */
export type Renewal = Membership & { wasBroken: boolean };

const membership = (id: string): RawBuilder<unknown> => sql`
  (select revision from placement_head), (
    select coalesce(json_agg(peer order by id), '[]') from (
      select id, location, leaving, expires > now() as live,
        expires <= now() and (leaving or expires < now() - interval '1 minute') as gone
      from probers where shards is null and id <> ${id}
    ) as peer
  ) as peers`;

export const readMembership = (db: Db, id: string): Promise<Membership> =>
  db
    .selectFrom(sql<Membership>`(select ${membership(id)})`.as('found'))
    .selectAll()
    .executeTakeFirstOrThrow();

/** Takes or renews a lease, on the database's clock. */
export async function renewLease(
  db: Db,
  { id, location, leaving, shards, forMs }: LeaseRequest,
): Promise<Renewal> {
  const { rows } = await sql<Renewal>`
    insert into probers as own (id, location, shards, leaving, since, renewed, expires)
    values (${id}, ${location}, ${shards ?? null}::smallint[], ${leaving}, now(), now(),
      now() + ${forMs}::int * interval '1 ms')
    on conflict (id) do update
      set location = excluded.location, shards = excluded.shards, leaving = excluded.leaving,
        renewed = now(), expires = excluded.expires,
        since = case when own.expires < now() then now() else own.since end
    returning since = renewed as "wasBroken", ${membership(id)}`.execute(db);
  const [renewal] = rows;
  if (!renewal) throw new Error('The lease was not stored.');
  return renewal;
}

/** Forgets a prober, unless it has renewed its lease meanwhile. */
export async function forgetProber(db: Db, id: string): Promise<void> {
  await sql`delete from probers where id = ${id} and expires <= now()`.execute(db);
}

/** Forgets the probers with partitions that have stopped. They leave nothing to clean up. */
export async function forgetPartitionedProbers(db: Db): Promise<void> {
  await sql`delete from probers where shards is not null and expires <= now()`.execute(db);
}

/** The probers whose leases hold. */
export async function listProbers(db: Db): Promise<Prober[]> {
  const { rows } = await sql<Omit<Prober, 'since'> & { since: Date }>`
    with counts as (
      select prober, shard, bad_path ->> 'prober' as failing, count(*) from cluster_health group by 1, 2, 3
    )
    select id, location, since,
      (select coalesce(sum(count), 0)::int from counts
        where coalesce(shard = any(shards), prober = id)) as clusters,
      (select coalesce(sum(count), 0)::int from counts where failing = id) as "badPaths",
      case when shards is not null then 'partitioned' when leaving then 'leaving' else 'sharing' end as state
    from probers where expires > now() order by location, id`.execute(db);
  return rows.map((row) => ({ ...row, since: row.since.toISOString() }));
}
