import DataLoader from 'dataloader';
import type { Db } from './tables.ts';

/**
 * Turns work on many items into a function of one. Calls from one turn of the event loop share a
 * query, which starts after all of them, so nothing is cached and no answer is stale.
 */
export function batched<Item, Result>(
  work: (db: Db, items: readonly Item[]) => Promise<Result[]>,
): (db: Db, item: Item) => Promise<Result> {
  const loaders = new WeakMap<Db, DataLoader<Item, Result>>();
  return (db, item) => {
    let loader = loaders.get(db);
    if (!loader) {
      const options = { cache: false, maxBatchSize: 1000, batchScheduleFn: setImmediate };
      loader = new DataLoader((items) => work(db, items), options);
      loaders.set(db, loader);
    }
    return loader.load(item);
  };
}
