import { sql } from 'kysely';
import type { Store } from '../store/parts.ts';
import type { Bridge } from './queries.ts';

export const LEASE_MS = 10_000;

/** Renews a process's leases, takes those that nobody holds, and returns all that it now has. */
export async function renewLeases({ db }: Pick<Store, 'db'>, holder: string): Promise<Bridge[]> {
  const { rows } = await sql<Bridge>`
    with gone as (
      delete from bridge_leases where until < now() and uid not in (select uid from bridges)
    ), held as (
      insert into bridge_leases as lease (uid, holder, until)
      select uid, ${holder}, now() + ${LEASE_MS}::int * interval '1 ms' from bridges order by uid
      on conflict (uid) do update set holder = excluded.holder, until = excluded.until
        where lease.holder = excluded.holder or lease.until < now()
      returning uid, until, status
    )
    select org, kind, state, created, pruning, conditions, until, status from bridges join held using (uid)
  `.execute(db);
  return rows;
}

export async function saveStatus(
  { db }: Pick<Store, 'db'>,
  holder: string,
  uid: string,
  status: string,
): Promise<void> {
  await db
    .updateTable('bridge_leases')
    .set({ status })
    .where((eb) => eb.and({ uid, holder }))
    .execute();
}

export async function releaseLeases({ db }: Pick<Store, 'db'>, holder: string): Promise<void> {
  await db
    .updateTable('bridge_leases')
    .set({ until: new Date(0) })
    .where('holder', '=', holder)
    .execute();
}
