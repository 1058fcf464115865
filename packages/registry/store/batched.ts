import DataLoader from 'dataloader';
import type { Registry } from '../open.ts';

/**
 * Turns work on many items into a function of one. Calls from one turn of the event loop share a
 * query, which starts after all of them, so nothing is cached and no answer is stale.
 */
export function batched<Item, Result>(
  work: (registry: Registry, items: readonly Item[]) => Promise<Result[]>,
): (registry: Registry, item: Item) => Promise<Result> {
  const loaders = new WeakMap<Registry, DataLoader<Item, Result>>();
  return (registry, item) => {
    let loader = loaders.get(registry);
    if (!loader) {
      const options = { cache: false, maxBatchSize: 1000, batchScheduleFn: setImmediate };
      loader = new DataLoader((items) => work(registry, items), options);
      loaders.set(registry, loader);
    }
    return loader.load(item);
  };
}
