import { type RawBuilder, sql } from 'kysely';
import { toLine } from './chain.ts';
import type { Executor } from './schema.ts';

const PAGE = 500;

/** A stored event. `line` is its JSON, byte for byte as it was hashed, plus the hash. */
export interface Entry {
  position: number;
  type: string;
  subject: string | null;
  line: string;
}

export interface EntryFilter {
  after?: number;
  before?: number;
  subject?: string;
  subjects?: readonly string[];
  topic?: string;
  types?: readonly string[];
  actor?: string;
}

const COLUMNS = sql`position, type, subject, text, hash`;

type Row = Omit<Entry, 'line'> & { text: string; hash: string };

async function entries(db: Executor, query: RawBuilder<Row>): Promise<Entry[]> {
  const { rows } = await query.execute(db);
  return rows.map(({ text, hash, ...row }) => ({ ...row, line: toLine(text, hash) }));
}

export function readEntries(
  db: Executor,
  org: string,
  filter: EntryFilter & { limit?: number; order?: 'asc' | 'desc' },
): Promise<Entry[]> {
  const { after = 0, before, subject, subjects, topic, types, actor, limit = PAGE } = filter;
  const conditions = [
    sql`org = ${org} and position > ${after}`,
    before !== undefined && sql`position < ${before}`,
    subject !== undefined && sql`subject = ${subject}`,
    subjects !== undefined && sql`subject = any(${subjects}::text[])`,
    topic !== undefined && sql`topic = ${topic}`,
    types !== undefined && sql`type in (${sql.join(types)})`,
    actor !== undefined && sql`actor = ${actor}`,
  ].filter((condition) => condition !== false);
  const order = filter.order === 'desc' ? sql`desc` : sql`asc`;
  return entries(
    db,
    sql`select ${COLUMNS} from log_events where ${sql.join(conditions, sql` and `)}
        order by position ${order} limit ${limit}`,
  );
}

/** Every matching event, oldest first, a page at a time. */
export async function* scanEntries(
  db: Executor,
  org: string,
  filter: EntryFilter,
): AsyncGenerator<Entry[]> {
  let page = await readEntries(db, org, filter);
  while (page.length > 0) {
    yield page;
    if (page.length < PAGE) return;
    page = await readEntries(db, org, { ...filter, after: page.at(-1)?.position });
  }
}

/** For each subject and topic, the last event up to a position. Oldest first. */
export function readLatest(
  db: Executor,
  org: string,
  wanted: { subjects: readonly string[]; topics: readonly string[]; position: number },
): Promise<Entry[]> {
  // Ordering by the index's own columns, with a row comparison, keeps the planner off the others.
  return entries(
    db,
    sql`
      select ${COLUMNS}
      from unnest(${wanted.subjects}::text[]) s, unnest(${wanted.topics}::text[]) t, lateral (
        select * from log_events
        where org = ${org} and (topic, subject, position) <= (t, s, ${wanted.position}::bigint)
        order by topic desc, subject desc, position desc limit 1
      ) latest
      where topic = t and subject = s
      order by position`,
  );
}

/** The position of the last event at or before a time, or 0. */
export async function positionAt(db: Executor, org: string, time: Date): Promise<number> {
  const { rows } = await sql<{ position: number }>`
    select position from log_events where org = ${org} and time <= ${time}
    order by time desc, position desc limit 1`.execute(db);
  return rows[0]?.position ?? 0;
}
