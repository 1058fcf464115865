import {
  evolveCluster,
  isClusterEvent,
  RollcallError,
  type LoggedCluster,
  type RollcallEvent,
} from '#contract';
import type { RollcallClient } from './client.ts';
import { pause } from './transport.ts';
import type { WatchOptions } from './watch.ts';

export interface FleetUpdate {
  /** The clusters by name. The next update may change this same map. */
  fleet: ReadonlyMap<string, LoggedCluster>;
  /** The event behind this update. Absent after a list, when anything may have changed. */
  event?: RollcallEvent;
}

export type FollowOptions = Pick<WatchOptions, 'signal' | 'onRetry' | 'onAlive'>;

/**
 * The pause before listing again, so that replicas that briefly disagree cause no storm of lists.
 */
const RELIST_PAUSE_MS = 1000;

/**
 * Lists the fleet, then keeps it current from the log. It lists again after a restored backup, and
 * when conditions change with no event because the database takes no writes.
 *
 * @example
 * for await (const { fleet, event } of followFleet(client, { signal })) {
 *   console.log(event?.type ?? 'Listed', fleet.size);
 * }
 * @throws RollcallError if a list fails, or the watch is refused for good, as with a revoked token
 */
export async function* followFleet(
  client: RollcallClient,
  options: FollowOptions = {},
): AsyncGenerator<FleetUpdate> {
  while (!options.signal?.aborted) {
    const { clusters, position, unrecorded = 0 } = await client.call('listClusters', {});
    const fleet = new Map<string, LoggedCluster>(clusters.map((one) => [one.name, one]));
    yield { fleet };
    const watching = new AbortController();
    const { signal } = watching;
    if (options.signal?.aborted) return;
    options.signal?.addEventListener('abort', () => watching.abort(), { signal });
    const onUnrecorded = (count: number): void => {
      if (count !== unrecorded) watching.abort();
    };
    try {
      for await (const event of client.watch({
        ...options,
        signal,
        onUnrecorded,
        after: position,
      })) {
        if (event.type === 'BackupRestored') break;
        if (isClusterEvent(event)) {
          const next = evolveCluster(fleet.get(event.cluster), event);
          if (next) fleet.set(event.cluster, next);
          else fleet.delete(event.cluster);
        }
        yield { fleet, event };
      }
      if (signal.aborted) await pause(RELIST_PAUSE_MS, options.signal);
    } catch (error) {
      if (!(error instanceof RollcallError && error.code === 'position_gone')) throw error;
    } finally {
      watching.abort();
    }
  }
}
