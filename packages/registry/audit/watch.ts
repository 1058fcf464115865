import type { WatchQuery } from '#contract';
import { type Entry, readHead } from '#events';
import type { Principal } from '../access/principal.ts';
import { beyondHead } from '../clusters/as-of.ts';
import { parseEntry } from '../events.ts';
import type { Registry } from '../registry.ts';

export interface Watch {
  /** The position after which the watch begins. */
  start: number;
  /** The matching events of each page, and the position reached. Ends when the caller's right does. */
  pages: AsyncIterable<{ entries: Entry[]; position: number }>;
}

/**
 * `authenticate` runs after the head is read. A revocation is thus either seen by it or still to
 * come in the log, where the watch meets it.
 */
export async function openWatch(
  { db, tail, clock }: Registry,
  org: string,
  authenticate: () => Promise<Principal>,
  { after, cluster, type }: WatchQuery,
  signal: AbortSignal,
): Promise<Watch> {
  const head = (await readHead(db, org)).position;
  const { token, expires } = await authenticate();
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

  async function* pages(): AsyncGenerator<{ entries: Entry[]; position: number }> {
    for await (const page of tail.watch(org, start, signal)) {
      if (expires && expires.getTime() <= clock.now()) return;
      const end = page.findIndex(revokes);
      const allowed = end < 0 ? page : page.slice(0, end);
      const position = allowed.at(-1)?.position;
      if (position !== undefined) yield { entries: allowed.filter(matches), position };
      if (end >= 0) return;
    }
  }
  return { start, pages: pages() };
}
