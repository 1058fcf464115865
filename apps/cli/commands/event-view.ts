import { describeActor, describeEvent } from '#client';
import type { ConditionStatus, RollcallEvent } from '#contract';
import type { Cell, Colour, Columns } from '#terminal';

export const statusColours: Record<ConditionStatus, Colour> = {
  True: 'green',
  False: 'red',
  Unknown: 'yellow',
};

function detailOf(event: RollcallEvent): Cell {
  const text = describeEvent(event);
  return event.type === 'ClusterConditionChanged'
    ? { text, colour: statusColours[event.data.status] }
    : text;
}

export const eventColumns: Columns<RollcallEvent> = {
  POSITION: ({ position }) => position,
  TIME: ({ time }) => time.replace(/\.\d+Z$/, 'Z'),
  TYPE: ({ type }) => type,
  CLUSTER: (event) => ('cluster' in event ? event.cluster : null),
  ACTOR: describeActor,
  DETAIL: detailOf,
};
