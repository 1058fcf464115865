import type { EventQuery } from '#contract';
import { type Entry, positionAt, readHead, readPage } from '#events';
import type { Store } from '../store/parts.ts';
import { eventFilterOf } from './event-filter.ts';

const PAGE_BYTES = 4 * 2 ** 20;
/** Below the size from which V8 keeps a text apart, and frees it only in its rare full collections. */
const EXPORT_PAGE_BYTES = 96 * 1024;

/** One page of the log. Time order is position order, so times become positions first. */
export async function listEvents(
  { db, limiters }: Pick<Store, 'db' | 'limiters'>,
  org: string,
  query: EventQuery,
): Promise<{ entries: Entry[]; next?: number }> {
  const { since, until, limit, order } = query;
  let { after = 0, before = Number.MAX_SAFE_INTEGER } = query;
  if (since)
    after = Math.max(
      after,
      await positionAt(db, org, new Date(Math.max(0, Date.parse(since) - 1))),
    );
  if (until) before = Math.min(before, (await positionAt(db, org, new Date(until))) + 1);
  const filter = { ...eventFilterOf(query), after, before };
  const { entries, more } = await limiters.reads.run(org, () =>
    readPage(db, org, { ...filter, order, limit, bytes: PAGE_BYTES }),
  );
  return { entries, next: more ? entries.at(-1)?.position : undefined };
}

/** The log up to its present end, as pieces of JSON Lines. */
export async function exportLog(
  { db, limiters }: Pick<Store, 'db' | 'limiters'>,
  org: string,
): Promise<AsyncIterable<string>> {
  const before = (await readHead(db, org)).position + 1;
  return (async function* () {
    for (let after = 0, more = true; more;) {
      const page = await limiters.reads.run(org, () =>
        readPage(db, org, { after, before, bytes: EXPORT_PAGE_BYTES }),
      );
      [after, more] = [page.entries.at(-1)?.position ?? after, page.more];
      yield page.entries.map(({ line }) => `${line}\n`).join('');
    }
  })();
}
