import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type ClusterEvent, isClusterEvent } from '#contract';
import {
  type Entry,
  type PageQuery,
  positionAt,
  readEarliest,
  readLatest,
  scanEntries,
} from '#events';
import type { Interval } from '../alerts/schedule.ts';
import { chunks } from '../collections.ts';
import { parseEntry } from '../store/events.ts';
import type { Db } from '../store/tables.ts';
import type { StatusChange } from './compute-uptime.ts';
import type { LabelChange } from './maintenance.ts';

const NAMES_AT_ONCE = 1000;
const PAGE = { limit: 2000, bytes: 4 * 2 ** 20 };
/** Results that waited to be recorded are dated back by less than this. */
const LATE_RESULTS_MS = 10 * 60_000;

/** What the log says of one name, oldest first. */
export interface History {
  labels: LabelChange[];
  statuses: (StatusChange & { position: number })[];
  /** When it was removed, unless it was registered again. */
  removed?: string;
}

/** The names of the clusters that were removed after a time. */
export async function namesRemovedAfter(db: Db, org: string, time: number): Promise<string[]> {
  const filter: PageQuery = {
    types: ['ClusterDeregistered'],
    after: await positionAt(db, org, new Date(time)),
  };
  const names: string[] = [];
  for await (const page of scanEntries(db, org, filter))
    names.push(...page.flatMap(({ subject }) => subject ?? []));
  return names;
}

function addLifeEvent(histories: Map<string, History>, event: ClusterEvent): void {
  const history = histories.get(event.cluster) ?? { labels: [], statuses: [] };
  histories.set(event.cluster, history);
  const { type, data, position } = event;
  const time = Date.parse(event.time);
  history.removed = type === 'ClusterDeregistered' ? event.time : undefined;
  if (history.removed) history.statuses.push({ time, position, status: null, reason: '' });
  if ((type === 'ClusterRegistered' || type === 'ClusterUpdated') && data.labels)
    history.labels.push({ time, labels: data.labels });
}

/** The labels and removals of those of some names that were ever registered. */
export async function readLives(
  db: Db,
  org: string,
  names: string[],
): Promise<Map<string, History>> {
  const histories = new Map<string, History>();
  for (const subjects of chunks([...new Set(names)], NAMES_AT_ONCE)) {
    for await (const page of scanEntries(db, org, { subjects, topic: '', ...PAGE })) {
      for (const event of page.map(parseEntry).filter(isClusterEvent))
        addLifeEvent(histories, event);
    }
  }
  return histories;
}

/**
 * Adds the changes of Ready that bear on a period. That includes each name's first one after it,
 * because staleness is recorded later than the time that it dates from.
 */
export async function addStatuses(
  db: Db,
  org: string,
  histories: Map<string, History>,
  period: Interval,
): Promise<void> {
  function collect(entries: Entry[]): void {
    for (const entry of entries) {
      const statuses = histories.get(entry.subject ?? '')?.statuses;
      const event = statuses && parseEntry(entry);
      if (event?.type !== 'ClusterConditionChanged') continue;
      const { status, reason, lastTransitionTime, previous } = event.data;
      // A new reason leaves lastTransitionTime as it is.
      const time = Date.parse(previous?.status === status ? event.time : lastTransitionTime);
      statuses?.push({ time, position: entry.position, status, reason });
    }
  }
  const names = [...histories.keys()];
  if (names.length === 0) return;
  const first = await positionAt(db, org, new Date(period.start));
  const last = Math.max(first, await positionAt(db, org, new Date(period.end + LATE_RESULTS_MS)));
  for (const subjects of chunks(names, NAMES_AT_ONCE)) {
    collect(await readLatest(db, org, { subjects, topics: ['Ready'], position: first }));
    collect(await readEarliest(db, org, { subjects, topics: ['Ready'], position: last }));
  }
  const subject = names.length === 1 ? names[0] : undefined;
  const filter: PageQuery = { subject, topic: 'Ready', after: first, before: last + 1, ...PAGE };
  // The stream reads ahead, so the database finds the next page while this one is parsed.
  const pages: AsyncIterable<Entry[]> = Readable.from(scanEntries(db, org, filter));
  for await (const page of pages) {
    await nextTurn();
    collect(page);
  }
  for (const { statuses } of histories.values())
    statuses.sort((one, other) => one.position - other.position);
}
