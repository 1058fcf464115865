import { type Cluster, type ClusterEvent, type ConditionState, conditionTypes } from '#contract';
import { type Troubles, withTrouble } from '../alerts/trouble.ts';

/** A cluster as the log tells it: everything but heartbeats. */
export type ClusterState = Omit<Cluster, 'conditions'> & {
  conditions: ConditionState[];
  troubles: Troubles;
};

/** The clusters of one org, by name. */
export type Fleet = Map<string, ClusterState>;

export function withoutPrevious<Data extends { previous: unknown }>(
  data: Data,
): Omit<Data, 'previous'> {
  const { previous, ...current } = data;
  return current;
}

function withCondition(conditions: ConditionState[], changed: ConditionState): ConditionState[] {
  const all = [changed, ...conditions];
  return conditionTypes.flatMap((wanted) => all.find(({ type }) => type === wanted) ?? []);
}

/** Undefined is a name that is not registered. */
export function evolve(
  state: ClusterState | undefined,
  event: ClusterEvent,
): ClusterState | undefined {
  const { cluster: name, org, uid } = event;
  // Reading the past applies a cluster's last rotation after its updates, whichever came first.
  const revision = Math.max(event.position, state?.revision ?? 0);
  if (event.type === 'ClusterRegistered') {
    return {
      name,
      org,
      uid,
      revision,
      registered: event.time,
      ...event.data,
      conditions: [],
      troubles: {},
    };
  }
  if (state?.uid !== uid) return state;
  switch (event.type) {
    case 'ClusterDeregistered':
      return undefined;
    case 'ClusterRotated':
      return { ...state, caData: undefined, ...withoutPrevious(event.data), revision };
    case 'ClusterUpdated':
      return { ...state, ...withoutPrevious(event.data), revision };
    case 'ClusterInventoryChanged':
      return { ...state, ...withoutPrevious(event.data) };
    case 'ClusterConditionChanged':
      return {
        ...state,
        conditions: withCondition(state.conditions, withoutPrevious(event.data)),
        troubles: withTrouble(state.troubles, event.data),
      };
  }
}

export function applyEvents(fleet: Fleet, events: Iterable<ClusterEvent>): void {
  for (const event of events) {
    const next = evolve(fleet.get(event.cluster), event);
    if (next) fleet.set(event.cluster, next);
    else fleet.delete(event.cluster);
  }
}

export const isClusterEvent = (event: object): event is ClusterEvent => 'cluster' in event;

/** The members that tie an event to its cluster. */
export const about = (cluster: {
  name: string;
  uid: string;
}): { cluster: string; uid: string } => ({
  cluster: cluster.name,
  uid: cluster.uid,
});
