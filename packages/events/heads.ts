import { sql } from 'kysely';
import { GENESIS } from './chain.ts';
import type { Executor } from './schema.ts';

/** The end of one org's log. An empty log is at position 0. */
export interface Head {
  org: string;
  position: number;
  time: Date;
  hash: string;
}

const NOW = sql`date_trunc('milliseconds', clock_timestamp())`;

/** Starts an empty log. False if the org has one already. */
export async function createLog(db: Executor, org: string): Promise<boolean> {
  const { rows } = await sql`
    insert into log_heads (org, created, position, time, hash)
    values (${org}, ${NOW}, 0, ${NOW}, ${GENESIS})
    on conflict do nothing returning org`.execute(db);
  return rows.length > 0;
}

function only(heads: Head[], org: string): Head {
  const [head] = heads;
  if (!head) throw new Error(`Org ${org} has no log.`);
  return head;
}

export async function readHead(db: Executor, org: string): Promise<Head> {
  const { rows } = await sql<Head>`
    select org, position, time, hash from log_heads where org = ${org}`.execute(db);
  return only(rows, org);
}

/** The last position of every org's log, or of those named. */
export async function readPositions(
  db: Executor,
  orgs?: readonly string[],
): Promise<Map<string, number>> {
  const { rows } = await sql<Pick<Head, 'org' | 'position'>>`
    select org, position from log_heads ${orgs ? sql`where org = any(${orgs}::text[])` : sql``} order by org`.execute(
    db,
  );
  return new Map(rows.map(({ org, position }) => [org, position]));
}

/**
 * Locks the head until the transaction ends, which makes positions gapless and in commit order. The
 * returned time is read after the wait and never runs backwards, so time order is position order.
 */
export async function lockHead(tx: Executor, org: string): Promise<Head> {
  const { rows } = await sql<Head>`
    with head as (select * from log_heads where org = ${org} for update)
    select org, position, greatest(time, ${NOW}) as time, hash from head`.execute(tx);
  return only(rows, org);
}
