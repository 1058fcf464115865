import type { EventType, RollcallEvent } from '#contract';

/** An event as the log holds it, perhaps in an older shape. */
export interface StoredEvent {
  type: EventType;
  version: number;
  data: object;
}

/** For each event type, the steps that turn its data from version 1 into 2, from 2 into 3, and so on. */
export type Upcasters = Partial<Record<EventType, ((data: object) => object)[]>>;

/** The log is never rewritten. To change the shape of an event, add a step here. */
const upcasters: Upcasters = {};

/** The version at which events of a type are written. */
export const currentVersion = (type: EventType, steps = upcasters): number =>
  1 + (steps[type]?.length ?? 0);

/** Brings a stored event to the current version of its type. One from a later release stays as it is. */
export function upcast(event: StoredEvent, steps = upcasters): RollcallEvent {
  const missing = steps[event.type]?.slice(event.version - 1) ?? [];
  if (missing.length === 0) return event as RollcallEvent;
  const data = missing.reduce((older, step) => step(older), event.data);
  return { ...event, version: currentVersion(event.type, steps), data } as RollcallEvent;
}
