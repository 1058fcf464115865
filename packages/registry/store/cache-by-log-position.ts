import { LRUCache } from 'lru-cache';
import { readPositions } from '#events';
import { batched } from './batched.ts';
import type { Db } from './tables.ts';

/** Bounds what a change that is not in the log, such as a restore, can leave behind. */
const KEPT_MS = 1000;

const positionsNow = batched(async (db, calls: readonly string[]) => {
  const positions = await readPositions(db, calls);
  return calls.map((org) => positions.get(org));
});

/**
 * For a row that changes only with an event in its org's log. While that log's head stays where it
 * was, which is asked anew on each call, the row is not read again. So no answer is stale.
 */
export function cacheByLogPosition<Row extends { org: string; position: number }>(
  find: (db: Db, key: string) => Promise<Row | undefined>,
): typeof find {
  const caches = new WeakMap<Db, LRUCache<string, Row>>();
  return async (db, key) => {
    const cache = caches.get(db) ?? new LRUCache({ max: 1000, ttl: KEPT_MS, ttlAutopurge: true });
    caches.set(db, cache);
    const known = cache.get(key);
    if (known && known.position === (await positionsNow(db, known.org))) return known;
    const row = await find(db, key);
    cache.set(key, row);
    return row;
  };
}
