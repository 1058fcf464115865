import type { EventQuery } from '#contract';
import { type Entry, positionAt, readEntries, readHead, scanEntries } from '#events';
import type { Registry } from '../registry.ts';

/** One page of the log. Time order is position order, so times become positions first. */
export async function listEvents(
  { db }: Registry,
  org: string,
  { since, until, limit, cluster, type, ...query }: EventQuery,
): Promise<{ entries: Entry[]; next?: number }> {
  let { after = 0, before = Number.MAX_SAFE_INTEGER } = query;
  if (since)
    after = Math.max(
      after,
      await positionAt(db, org, new Date(Math.max(0, Date.parse(since) - 1))),
    );
  if (until) before = Math.min(before, (await positionAt(db, org, new Date(until))) + 1);
  const filter = { ...query, after, before, subject: cluster, types: type, limit: limit + 1 };
  const found = await readEntries(db, org, filter);
  const entries = found.slice(0, limit);
  return { entries, next: found.length > limit ? entries.at(-1)?.position : undefined };
}

/** The log up to its present end, as pieces of JSON Lines. */
export async function exportLog({ db }: Registry, org: string): Promise<AsyncIterable<string>> {
  const { position } = await readHead(db, org);
  return (async function* () {
    for await (const page of scanEntries(db, org, { before: position + 1 })) {
      yield page.map(({ line }) => `${line}\n`).join('');
    }
  })();
}
