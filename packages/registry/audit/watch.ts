import type { WatchQuery } from '#contract';
import { type Entry, readHead } from '#events';
import type { Principal } from '../access/principal.ts';
import { beyondHead } from '../clusters/as-of.ts';
import { parseEntry } from '../store/events.ts';
import type { Store } from '../store/parts.ts';

export interface Watch {
  /** The position after which the watch begins. */
  start: number;
  /** Where the log ended when it began. */
  head: number;
  /** The matching events, in pages. It ends when the caller's token is revoked. */
  pages: AsyncIterable<Entry[]>;
}

/**
 * `authenticate` runs after the head is read. A revocation is thus either seen by it or still to
 * come in the log, where the watch meets it.
 */
export async function openWatch(
  { db, tail }: Pick<Store, 'db' | 'tail'>,
  org: string,
  authenticate: () => Promise<Principal>,
  { after, cluster, type }: WatchQuery,
  signal: AbortSignal,
): Promise<Watch> {
  const head = (await readHead(db, org)).position;
  const { token } = await authenticate();
  const start = after ?? head;
  if (start > head) throw beyondHead(start, head);

  const matches = (entry: Entry): boolean =>
    (cluster === undefined || entry.subject === cluster) &&
    (type === undefined || type.some((wanted) => wanted === entry.type));

  function revokes(entry: Entry): boolean {
    if (entry.type !== 'TokenRevoked' || entry.position <= head) return false;
    const event = parseEntry(entry);
    return event.type === 'TokenRevoked' && event.data.name === token;
  }

  async function* pages(): AsyncGenerator<Entry[]> {
    for await (const page of tail.watch(org, start, signal)) {
      const end = page.findIndex(revokes);
      const entries = (end < 0 ? page : page.slice(0, end)).filter(matches);
      if (entries.length > 0) yield entries;
      if (end >= 0) return;
    }
  }
  return { start, head, pages: pages() };
}
