import type { Cluster } from './clusters.ts';
import { type ConditionState, conditionTypes } from './conditions.ts';
import type { ClusterEvent } from './events.ts';
import { parseDuration } from './values.ts';

/** A cluster as the log tells it: everything but heartbeats. */
export type LoggedCluster = Omit<Cluster, 'conditions'> & { conditions: ConditionState[] };

function withoutPrevious<Data extends { previous: unknown }>(data: Data): Omit<Data, 'previous'> {
  const { previous, ...current } = data;
  return current;
}

/** Known types come in their usual order, and others after them, by name. */
function byType(one: ConditionState, other: ConditionState): number {
  const rank = ({ type }: ConditionState): number => {
    const index = conditionTypes.findIndex((known) => known === type);
    return index < 0 ? conditionTypes.length : index;
  };
  return rank(one) - rank(other) || (one.type < other.type ? -1 : 1);
}

function withCondition(
  conditions: ConditionState[],
  { removed, ...changed }: ConditionState & { removed?: true },
): ConditionState[] {
  const others = conditions.filter(({ type }) => type !== changed.type);
  return removed ? others : [...others, changed].sort(byType);
}

const endOf = (ttl: string | null, start: string): string | null =>
  ttl === null ? null : new Date(Date.parse(start) + parseDuration(ttl)).toISOString();

/**
 * Applies an event to a cluster. Undefined, as the state or the result, means that the name is not
 * registered.
 */
export function evolveCluster(
  state: LoggedCluster | undefined,
  event: ClusterEvent,
): LoggedCluster | undefined {
  const { cluster: name, org, uid, time } = event;
  // Reading the past applies a cluster's last rotation after its updates, whichever came first.
  const revision = Math.max(event.position, state?.revision ?? 0);
  if (event.type === 'ClusterRegistered') {
    const deregisterAt = endOf(event.data.ttl, time);
    return {
      name,
      org,
      uid,
      revision,
      registered: time,
      deregisterAt,
      ...event.data,
      conditions: [],
    };
  }
  if (state?.uid !== uid) return state;
  switch (event.type) {
    case 'ClusterDeregistered':
      return undefined;
    case 'ClusterRotated':
      return { ...state, caData: undefined, ...withoutPrevious(event.data), revision };
    case 'ClusterUpdated': {
      const { ttl } = event.data;
      const deregisterAt = ttl === undefined ? state.deregisterAt : endOf(ttl, time);
      return { ...state, ...withoutPrevious(event.data), revision, deregisterAt };
    }
    case 'ClusterInventoryChanged':
      return { ...state, ...withoutPrevious(event.data) };
    case 'ClusterConditionChanged':
      return { ...state, conditions: withCondition(state.conditions, withoutPrevious(event.data)) };
    default:
      return state;
  }
}
