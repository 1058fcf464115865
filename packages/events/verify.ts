import { sql } from 'kysely';
import { chainHash, fromLine, GENESIS } from './chain.ts';
import { readHead } from './heads.ts';
import { type Entry, scanEntries } from './read.ts';
import type { Executor } from './schema.ts';
import { isSigned, type SignedHead } from './signed-head.ts';

export class LogBroken extends Error {
  override name = 'LogBroken';
  /** The first position that fails verification. */
  readonly position: number;

  constructor(position: number, cause: string) {
    super(`The log does not verify at position ${position}: ${cause}.`);
    this.position = position;
  }
}

/** Returns the hash of the event at `position`, or throws. */
function checkLine(line: string, position: number, previous: string): string {
  const stored = fromLine(line);
  const [, found, org] = /^{"position":(\d{1,16}),"org":"([a-z0-9-]+)"/.exec(line) ?? [];
  if (!stored || !org) {
    const cause = 'this line is not an event as exported; it was edited, reformatted or cut off';
    throw new LogBroken(position, cause);
  }
  if (Number(found) !== position) {
    const cause = `event ${found} stands in its place; events were removed, repeated or reordered`;
    throw new LogBroken(position, cause);
  }
  if (chainHash(previous, stored.text) !== stored.hash) {
    throw new LogBroken(position, 'its hash does not match; it, or the one before, was edited');
  }
  return stored.hash;
}

/**
 * Checks an export, and returns where it ends. A log that was cut short or rewritten whole is
 * consistent in itself, so only a head kept elsewhere shows it. The log may run past that head.
 */
export async function verifyLog(
  lines: AsyncIterable<string> | Iterable<string>,
  head?: SignedHead,
): Promise<{ position: number; hash: string }> {
  if (head && !isSigned(head)) {
    throw new LogBroken(head.position, "the head's signature is not valid; the head was edited");
  }
  let position = 0;
  let hash = GENESIS;
  for await (const line of lines) {
    if (line.trim() === '') continue;
    position += 1;
    hash = checkLine(line.trim(), position, hash);
    if (position === head?.position && hash !== head.hash) {
      const cause =
        "its hash is not the signed head's; the log was rewritten at or before it, " +
        'or belongs to another org or registry';
      throw new LogBroken(position, cause);
    }
  }
  if (head && position < head.position) {
    const cause = `it is missing; the log was cut short of the signed head at ${head.position}`;
    throw new LogBroken(position + 1, cause);
  }
  return { position, hash };
}

/** What an event's text says that the columns beside it must hold. */
interface Indexed {
  org: string;
  time: string;
  type: string;
  actor: string;
  subject?: string;
  topic?: string;
}

async function readColumns(db: Executor, org: string, page: Entry[]) {
  const { rows } = await sql<{ position: number } & Record<string, unknown>>`
    select position, org, (extract(epoch from time) * 1000)::float8 as time, type, actor, subject, topic
    from log_events
    where org = ${org} and position between ${page[0]?.position} and ${page.at(-1)?.position}
  `.execute(db);
  return new Map(rows.map((row) => [row.position, row]));
}

function checkColumns(position: number, event: Indexed, row: Record<string, unknown> = {}): void {
  const { org, time, type, actor, subject = null, topic = '' } = event;
  const expected = { org, time: Date.parse(time), type, actor, subject, topic };
  const [edited] = Object.entries(expected).find(([column, value]) => row[column] !== value) ?? [];
  if (!edited) return;
  const cause = `its column ${edited} does not match its text, so queries miss or misplace it`;
  throw new LogBroken(position, cause);
}

/**
 * Throws if a row lies outside the chain. One statement reads the head and the events, so an append
 * under way is not mistaken for such a row.
 */
async function checkNoStrayRow(db: Executor, org: string): Promise<void> {
  const { rows } = await sql<{ position: number }>`
    select events.position from log_events events join log_heads head using (org)
    where org = ${org} and events.position not between 1 and head.position
    order by events.position limit 1`.execute(db);
  if (rows[0]) throw new LogBroken(rows[0].position, 'this row lies outside the chain');
}

/**
 * Checks a log in its database, and returns where it ends. Beside the chain, this checks the
 * columns that queries filter on, which no hash covers and no export shows.
 */
export async function verifyStoredLog(
  db: Executor,
  org: string,
  parse: (entry: Entry) => Indexed,
): Promise<{ position: number; hash: string }> {
  const head = await readHead(db, org);
  let position = 0;
  let hash = GENESIS;
  await checkNoStrayRow(db, org);
  for await (const page of scanEntries(db, org, { before: head.position + 1 })) {
    const rows = await readColumns(db, org, page);
    for (const entry of page) {
      position += 1;
      hash = checkLine(entry.line, position, hash);
      checkColumns(position, parse(entry), rows.get(position));
    }
  }
  if (position < head.position) {
    throw new LogBroken(position + 1, `it is missing; the log's head is at ${head.position}`);
  }
  if (hash !== head.hash) throw new LogBroken(position, "its hash is not that of the log's head");
  return { position, hash };
}
