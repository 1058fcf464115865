/** Options for a query that reads the whole fleet, which must not run again after every event. */
export const reportQuery = { staleTime: 'static', gcTime: 0, refetchInterval: 60_000 } as const;
