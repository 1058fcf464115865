import DataLoader from 'dataloader';
import type { Registry } from './registry.ts';

/** A query that hangs holds up the next one no longer than this. */
const LONGEST_WAIT_MS = 20;

type Work<Item, Result> = (registry: Registry, items: readonly Item[]) => Promise<Result[]>;

function loaderOf<Item, Result>(
  registry: Registry,
  work: Work<Item, Result>,
): DataLoader<Item, Result> {
  let running: Promise<unknown> = Promise.resolve();
  function batchScheduleFn(start: () => void): void {
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise((resolve) => (timer = setTimeout(resolve, LONGEST_WAIT_MS)));
    void Promise.race([running, late]).then(() => {
      clearTimeout(timer);
      setImmediate(start);
    });
  }
  function load(items: readonly Item[]): Promise<Result[]> {
    const results = work(registry, items);
    running = results.catch(() => undefined);
    return results;
  }
  return new DataLoader(load, { cache: false, maxBatchSize: 1000, batchScheduleFn });
}

/**
 * Turns work on many items into a function of one. Calls that come while a query runs share the
 * next, which starts after all of them, so nothing is cached and no answer is stale.
 */
export function batched<Item, Result>(
  work: Work<Item, Result>,
): (registry: Registry, item: Item) => Promise<Result> {
  const loaders = new WeakMap<Registry, DataLoader<Item, Result>>();
  return (registry, item) => {
    const loader = loaders.get(registry) ?? loaderOf(registry, work);
    loaders.set(registry, loader);
    return loader.load(item);
  };
}
