import { useQuery } from '@tanstack/react-query';
import type { Cluster } from 'rollcall/client';
import { polledEvery } from './queries.ts';
import { useSession } from './session.ts';

/** A cluster with what changes without events, such as its agent and its path. It is polled. */
export function useClusterNow(name: string): Cluster | undefined {
  const { client } = useSession();
  return useQuery({
    queryKey: ['cluster', name],
    queryFn: () => client.call('getCluster', { name }),
    // An event must not make it ask, since the event may be the cluster's removal.
    ...polledEvery(5000),
  }).data;
}
