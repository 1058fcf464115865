import {
  type ClusterEvent,
  evolveCluster,
  type LoggedCluster,
  type RollcallEvent,
} from '#contract';
import { isEventOf } from '../store/projection.ts';
import { type ActiveAlerts, alertsAfter } from './active-alerts.ts';

export type ClusterState = LoggedCluster & {
  /** Its active alerts, under the name by which they are stored. */
  troubles: ActiveAlerts;
  /** The position of the last event that changed anything, health included. */
  position: number;
};

/** The clusters of one org, by name. */
export type Fleet = Map<string, ClusterState>;

/** A cluster after an event. Undefined, before or after, means that its name is not registered. */
function evolve(state: ClusterState | undefined, event: ClusterEvent): ClusterState | undefined {
  const next = evolveCluster(state, event);
  if (next === state) return state;
  const { troubles = {}, position = 0 } = state?.uid === event.uid ? state : {};
  return (
    next && {
      ...next,
      troubles:
        event.type === 'ClusterConditionChanged'
          ? alertsAfter(troubles, event.data, event.time)
          : troubles,
      position: Math.max(position, event.position),
    }
  );
}

/** The event types that can change a cluster. */
export const clusterChanges = [
  'ClusterRegistered',
  'ClusterUpdated',
  'ClusterRotated',
  'ClusterInventoryChanged',
  'ClusterConditionChanged',
  'ClusterDeregistered',
] as const;

export const changesCluster = isEventOf(clusterChanges);

export function applyEvents(fleet: Fleet, events: RollcallEvent[]): void {
  for (const event of events.filter(changesCluster)) {
    const next = evolve(fleet.get(event.cluster), event);
    if (next) fleet.set(event.cluster, next);
    else fleet.delete(event.cluster);
  }
}

/** The members that tie an event to its cluster. */
export const about = (cluster: {
  name: string;
  uid: string;
}): { cluster: string; uid: string } => ({
  cluster: cluster.name,
  uid: cluster.uid,
});

export const byName = (one: { name: string }, other: { name: string }): number =>
  one.name < other.name ? -1 : 1;
