import {
  evolveCluster,
  isClusterEvent,
  RollcallError,
  type LoggedCluster,
  type RollcallEvent,
} from '#contract';
import type { RollcallClient } from './client.ts';
import type { WatchOptions } from './watch.ts';

export interface FleetUpdate {
  /** By name. The next update may change this same map. */
  fleet: ReadonlyMap<string, LoggedCluster>;
  /** Absent after a list, when anything may have changed. */
  event?: RollcallEvent;
}

export type FollowOptions = Pick<WatchOptions, 'signal' | 'onRetry' | 'onAlive'>;

/** Lists the fleet, then keeps it current from the log. Only a restored backup makes it list again. */
export async function* followFleet(
  client: RollcallClient,
  options: FollowOptions = {},
): AsyncGenerator<FleetUpdate> {
  while (!options.signal?.aborted) {
    const { clusters, position } = await client.call('listClusters', {});
    const fleet = new Map<string, LoggedCluster>(clusters.map((one) => [one.name, one]));
    yield { fleet };
    try {
      for await (const event of client.watch({ ...options, after: position })) {
        if (event.type === 'BackupRestored') break;
        if (isClusterEvent(event)) {
          const next = evolveCluster(fleet.get(event.cluster), event);
          if (next) fleet.set(event.cluster, next);
          else fleet.delete(event.cluster);
        }
        yield { fleet, event };
      }
    } catch (error) {
      if (!(error instanceof RollcallError && error.code === 'position_gone')) throw error;
    }
  }
}
