import type { RollcallEvent } from '#contract';
import { type Entry, readTopics } from '#events';
import type { Db } from './tables.ts';
import { currentVersion, type StoredEvent, upcast } from './upcast.ts';

type Assigned = 'position' | 'org' | 'time' | 'actor' | 'actorName' | 'version' | 'hash';
type Unplaced<Event> = Event extends unknown ? Omit<Event, Assigned> : never;

/** An event that is decided and not yet appended. */
export type Draft = Unplaced<RollcallEvent>;

/** The event in an entry of the log, in the current shape of its type. */
export const parseEntry = ({ line }: Entry): RollcallEvent =>
  upcast(JSON.parse(line) as StoredEvent);

/** The topics of ClusterAccessed. Those events are no part of any state. */
const ACCESS_TOPICS = ['read', 'write'];

/** An event with a topic replaces the one before it whole. A condition's topic is its type. */
function topicOf(draft: Draft): string | undefined {
  if (draft.type === 'ClusterAccessed') return draft.data.access;
  if (draft.type === 'ClusterRotated') return 'credential';
  if (draft.type === 'ClusterInventoryChanged') return 'inventory';
  if (draft.type === 'ClusterConditionChanged') return draft.data.type;
  return undefined;
}

/** The topics in an org's log whose last events make up a cluster's state. */
export async function stateTopics(db: Db, org: string): Promise<string[]> {
  return (await readTopics(db, org)).filter((topic) => !ACCESS_TOPICS.includes(topic));
}

/** The columns by which the log finds an event. */
export function describe(draft: Draft): { version: number; subject?: string; topic?: string } {
  const subject = 'cluster' in draft ? draft.cluster : undefined;
  return { version: currentVersion(draft.type), subject, topic: topicOf(draft) };
}
