import { type RawBuilder, sql } from 'kysely';
import { toLine } from './chain.ts';
import type { Executor } from './schema.ts';

const PAGE_EVENTS = 500;
const PAGE_BYTES = 2 ** 20;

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
  actors?: readonly string[];
  /** Text that the event's JSON holds. No index serves it, so give another filter too. */
  containing?: string;
  /** Filters of which an event must also meet one. */
  anyOf?: EntryFilter[];
}

/**
 * A filter and a page size. A page ends at `limit` events or before `bytes` of text, but always
 * holds its first event.
 */
export interface PageQuery extends EntryFilter {
  limit?: number;
  bytes?: number;
  order?: 'asc' | 'desc';
}

export interface Page {
  entries: Entry[];
  /** Whether further events match. A short page may have more after it. */
  more: boolean;
}

const COLUMNS = sql`position, type, subject, text, hash`;

type Row = Omit<Entry, 'line'> & { text: string; hash: string };

const toEntry = ({ position, type, subject, text, hash }: Row): Entry => ({
  position,
  type,
  subject,
  line: toLine(text, hash),
});

function matching(filter: EntryFilter): RawBuilder<unknown> {
  const { after = 0, before, subject, subjects, topic, types, actors, containing, anyOf } = filter;
  const conditions: (RawBuilder<unknown> | false)[] = [
    sql`position > ${after}`,
    before !== undefined && sql`position < ${before}`,
    subject !== undefined && sql`subject = ${subject}`,
    subjects !== undefined && sql`subject = any(${subjects}::text[])`,
    topic !== undefined && sql`topic = ${topic}`,
    types !== undefined && sql`type in (${sql.join(types)})`,
    actors !== undefined && sql`actor in (${sql.join(actors)})`,
    containing !== undefined && sql`strpos(text, ${containing}) > 0`,
    anyOf !== undefined && sql`(${sql.join(anyOf.map(matching), sql` or `)})`,
  ];
  return sql.join(conditions.filter(Boolean), sql` and `);
}

export async function readPage(db: Executor, org: string, query: PageQuery): Promise<Page> {
  const { limit = PAGE_EVENTS, bytes = PAGE_BYTES } = query;
  const order = query.order === 'desc' ? sql`position desc` : sql`position`;
  // octet_length reads a stored text's header, so the texts that do not fit are never fetched.
  const { rows } = await sql<Row & { more: boolean }>`
    select ${COLUMNS}, more from (
      select *, row_number() over so_far as place, sum(octet_length(text)) over so_far as bytes,
        lead(true, 1, false) over so_far as more
      from (
        select ${COLUMNS} from log_events where org = ${org} and ${matching(query)}
        order by ${order} limit ${limit + 1}
      ) as matching
      window so_far as (order by ${order} rows unbounded preceding)
    ) as measured
    where place = 1 or (place <= ${limit} and bytes <= ${bytes})
    order by ${order}`.execute(db);
  return { entries: rows.map(toEntry), more: rows.at(-1)?.more ?? false };
}

/** The events of one page, for a caller that wants no more. */
export const readEntries = async (db: Executor, org: string, query: PageQuery): Promise<Entry[]> =>
  (await readPage(db, org, query)).entries;

/** Every matching event, oldest first, a page at a time. */
export async function* scanEntries(
  db: Executor,
  org: string,
  filter: Omit<PageQuery, 'order'>,
): AsyncGenerator<Entry[]> {
  let { after } = filter;
  let more = true;
  while (more) {
    const page = await readPage(db, org, { ...filter, after });
    after = page.entries.at(-1)?.position;
    more = page.more;
    if (page.entries.length > 0) yield page.entries;
  }
}

/** The subjects of the events after a position. */
export async function readSubjects(db: Executor, org: string, after: number): Promise<string[]> {
  const { rows } = await sql<{ subject: string | null }>`
    with recent as materialized (select subject from log_events where org = ${org} and position > ${after})
    select distinct subject from recent`.execute(db);
  return rows.flatMap(({ subject }) => subject ?? []);
}

/** The topics in use, in order. It reads one index entry for each, however long the log is. */
export async function readTopics(db: Executor, org: string): Promise<string[]> {
  const after = (topic: RawBuilder<unknown>): RawBuilder<unknown> => sql`(
    select topic from log_events where org = ${org} and topic > ${topic} order by topic limit 1)`;
  const { rows } = await sql<{ topic: string }>`
    with recursive found (topic) as (
      select ${after(sql`''`)}
      union all
      select ${after(sql`found.topic`)} from found where found.topic is not null
    )
    select topic from found where topic is not null`.execute(db);
  return rows.map(({ topic }) => topic);
}

interface LatestQuery {
  subjects: readonly string[];
  topics: readonly string[];
  position: number;
}

// Ordering by the index's own columns, with a row comparison, keeps the planner off the others.
const latest = (org: string, wanted: LatestQuery): RawBuilder<unknown> => sql`
  unnest(${wanted.subjects}::text[]) s, unnest(${wanted.topics}::text[]) t, lateral (
    select * from log_events
    where org = ${org} and (topic, subject, position) <= (t, s, ${wanted.position}::bigint)
    order by topic desc, subject desc, position desc limit 1
  ) latest
  where topic = t and subject = s
  order by position`;

/** For each subject and topic, the last event up to a position. Oldest first. */
export async function readLatest(db: Executor, org: string, wanted: LatestQuery): Promise<Entry[]> {
  const { rows } = await sql<Row>`select ${COLUMNS} from ${latest(org, wanted)}`.execute(db);
  return rows.map(toEntry);
}

/** For each subject and topic, the first event after a position. Oldest first. */
export async function readEarliest(
  db: Executor,
  org: string,
  { subjects, topics, position }: LatestQuery,
): Promise<Entry[]> {
  const { rows } = await sql<Row>`
    select ${COLUMNS} from unnest(${subjects}::text[]) s, unnest(${topics}::text[]) t, lateral (
      select * from log_events
      where org = ${org} and (topic, subject, position) > (t, s, ${position}::bigint)
      order by topic, subject, position limit 1
    ) earliest
    where topic = t and subject = s
    order by position`.execute(db);
  return rows.map(toEntry);
}

/** For each subject, the hash of its last event in any of the topics, up to a position. */
export async function readLatestHashes(
  db: Executor,
  org: string,
  wanted: LatestQuery,
): Promise<Map<string, string>> {
  const { rows } = await sql<{ subject: string; hash: string }>`
    select subject, hash from ${latest(org, wanted)}`.execute(db);
  return new Map(rows.map(({ subject, hash }) => [subject, hash]));
}

/** The position of the last event at or before a time, or 0. */
export async function positionAt(db: Executor, org: string, time: Date): Promise<number> {
  const { rows } = await sql<{ position: number }>`
    select position from log_events where org = ${org} and time <= ${time}
    order by time desc, position desc limit 1`.execute(db);
  return rows[0]?.position ?? 0;
}
