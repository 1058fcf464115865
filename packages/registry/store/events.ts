import type { Access, RollcallEvent } from '#contract';
import type { Entry } from '#events';

type Assigned = 'position' | 'org' | 'time' | 'actor' | 'version' | 'hash';
type Unplaced<Event> = Event extends unknown ? Omit<Event, Assigned> : never;

/** An event that is decided and not yet appended. */
export type Draft = Unplaced<RollcallEvent>;

/** Every type is at version 1. A later shape is upcast here, and the log is never rewritten. */
export const parseEntry = ({ line }: Entry): RollcallEvent => JSON.parse(line) as RollcallEvent;

/** The topics of events that replace their predecessor whole, as the log stores them. */
export const topics = [
  'credential',
  'inventory',
  'Ready',
  'CredentialFresh',
  'NodesReady',
] as const;

function topicOf(draft: Draft): (typeof topics)[number] | Access['access'] | undefined {
  // No part of any state, so reading the past passes these by.
  if (draft.type === 'ClusterAccessed') return draft.data.access;
  if (draft.type === 'ClusterRotated') return 'credential';
  if (draft.type === 'ClusterInventoryChanged') return 'inventory';
  if (draft.type === 'ClusterConditionChanged') return draft.data.type;
  return undefined;
}

export function describe(draft: Draft): { version: number; subject?: string; topic?: string } {
  const subject = 'cluster' in draft ? draft.cluster : undefined;
  return { version: 1, subject, topic: topicOf(draft) };
}
