import type { EventOf, EventType, RollcallEvent } from '#contract';
import type { ReadModels, Tx } from './tables.ts';

/** Keeps some read models in step with the log. It runs in the transaction of each append. */
export interface Projection {
  /** The read models that it alone writes. A rebuild empties them first. */
  tables: (keyof ReadModels)[];
  /** The event types that it reads. A rebuild replays only these. */
  events: EventType[];
  /** Applies those of the events that it reads, in order. They all belong to one org. */
  project(tx: Tx, events: RollcallEvent[]): Promise<void>;
}

/** Returns a test for the events of some types. */
export const isEventOf =
  <Type extends EventType>(types: readonly Type[]) =>
  (event: RollcallEvent): event is EventOf<Type> =>
    types.some((type) => type === event.type);

/** Makes a projection whose `apply` gets only the declared events, and is not called without one. */
export function defineProjection<Type extends EventType>(definition: {
  tables: Projection['tables'];
  events: readonly Type[];
  apply: (tx: Tx, events: EventOf<Type>[]) => Promise<void>;
}): Projection {
  const { tables, events, apply } = definition;
  const isDeclared = isEventOf(events);
  return {
    tables,
    events: [...events],
    async project(tx, appended) {
      const declared = appended.filter(isDeclared);
      if (declared.length > 0) await apply(tx, declared);
    },
  };
}
