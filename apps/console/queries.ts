import { QueryClient } from '@tanstack/react-query';
import { isTransient } from 'rollcall/client';

// networkMode is 'always' because a browser that believes itself offline may still reach a registry
// on loopback.
export const queries = new QueryClient({
  defaultOptions: {
    queries: {
      networkMode: 'always',
      retry: (_, error) => isTransient(error),
      retryDelay: (failures) => Math.min(500 * 2 ** failures, 5000),
    },
    mutations: { networkMode: 'always', gcTime: 0 },
  },
});

/** Options for a query that runs on a timer, and not after each burst of events as others do. */
export const polledEvery = (ms: number) =>
  ({ refetchInterval: ms, staleTime: 'static', gcTime: 0 }) as const;

/** Options for a query that reads the whole fleet. */
export const reportQuery = polledEvery(60_000);

/** Options for a query that no event of a cluster changes, so that an outage does not repeat it. */
export const orgQuery = { meta: { ignoresClusters: true }, refetchInterval: 30_000 };

export function refetchAfterEvents({ onlyOfClusters }: { onlyOfClusters: boolean }): void {
  void queries.invalidateQueries({
    predicate: ({ meta }) => !(onlyOfClusters && meta?.ignoresClusters),
  });
}
