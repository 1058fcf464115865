import type { ConditionStatus, RollcallEvent } from '#contract';
import { describeDifference, differences } from '../terminal/differences.ts';
import type { Cell, Colour, Columns } from '../terminal/table.ts';

export const statusColours: Record<ConditionStatus, Colour> = {
  True: 'green',
  False: 'red',
  Unknown: 'yellow',
};

function detailOf(event: RollcallEvent): Cell {
  switch (event.type) {
    case 'ClusterRegistered':
      return `${event.data.endpoint}, Kubernetes ${event.data.kubernetesVersion}`;
    case 'ClusterRotated': {
      const { endpoint, credential, previous } = event.data;
      const moved = endpoint === previous.endpoint ? '' : `, now at ${endpoint}`;
      return `${credential.kind}, generation ${credential.generation}${moved}`;
    }
    case 'ClusterConditionChanged': {
      const { type, status, reason, message } = event.data;
      const text = `${type}=${status} (${reason})${message && `: ${message}`}`;
      return { text, colour: statusColours[status] };
    }
    case 'ClusterUpdated':
    case 'ClusterInventoryChanged':
    case 'OrgUpdated': {
      const { previous, ...current } = event.data;
      return differences(previous, current).map(describeDifference).join(', ');
    }
    default:
      return Object.entries(event.data)
        .filter(([, value]) => value !== null)
        .map(
          ([key, value]) => `${key}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
        )
        .join(' ');
  }
}

export const eventColumns: Columns<RollcallEvent> = {
  POSITION: ({ position }) => position,
  TIME: ({ time }) => time.replace(/\.\d+Z$/, 'Z'),
  TYPE: ({ type }) => type,
  CLUSTER: (event) => ('cluster' in event ? event.cluster : null),
  ACTOR: ({ actor }) => actor,
  DETAIL: detailOf,
};
