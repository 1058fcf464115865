import { sql } from 'kysely';
import type { Db, Tx } from '../store/tables.ts';

const BATCH = 500;

/** Rollcall's tables, each after those it refers to. */
async function tablesOf(db: Db): Promise<string[]> {
  const { rows } = await sql<{ name: string }>`
    select relname as name from pg_class
    where relkind = 'r' and relnamespace = 'public'::regnamespace and relname not like 'kysely%'
    order by oid`.execute(db);
  return rows.map((row) => row.name);
}

async function copyTable(
  source: Tx,
  target: Tx,
  name: string,
  copied: (rows: number) => void,
): Promise<void> {
  const table = sql.table(name);
  await sql`declare copy cursor for select to_json(source)::text as json from ${table} source`.execute(
    source,
  );
  for (;;) {
    const { rows } = await sql<{ json: string }>`fetch ${sql.lit(BATCH)} from copy`.execute(source);
    if (rows.length === 0) break;
    const json = `[${rows.map((row) => row.json).join()}]`;
    await sql`insert into ${table} select * from json_populate_recordset(null::${table}, ${json}::text::json)`.execute(
      target,
    );
    copied(rows.length);
  }
  await sql`close copy`.execute(source);
}

/** Copies a whole registry into an unused database at the same migration, all or nothing. */
export async function copyDatabase(
  from: Db,
  to: Db,
  progress: (rows: number) => void,
): Promise<number> {
  let total = 0;
  await to.transaction().execute(async (target) => {
    const heads = await target.selectFrom('log_heads').select('position').forUpdate().execute();
    if (heads.some((head) => head.position > 0)) {
      throw new Error('The database at DATABASE_URL already holds a registry. Use an empty one.');
    }
    await from.transaction().execute(async (source) => {
      for (const table of await tablesOf(source)) {
        // A server that was started on the empty database has left a head and a signing key.
        if (table !== 'log_events') await sql`delete from ${sql.table(table)}`.execute(target);
        await copyTable(source, target, table, (rows) => progress((total += rows)));
      }
      const { rows } = await sql<{ name: string; value: number }>`
        select sequencename as name, last_value as value from pg_sequences
        where schemaname = 'public' and last_value is not null`.execute(source);
      for (const { name, value } of rows)
        await sql`select setval(${name}, ${value})`.execute(target);
    });
  });
  return total;
}
