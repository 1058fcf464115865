import { LRUCache } from 'lru-cache';
import { coversCondition, type Labels, RollcallError, type SilenceState } from '#contract';
import { type EntryFilter, scanEntries } from '#events';
import { coverageOf } from '../alerts/routing/silence-matcher.ts';
import { type Interval, occurrencesAfter } from '../alerts/schedule.ts';
import { groupBy } from '../collections.ts';
import { parseEntry } from '../store/events.ts';
import type { Db } from '../store/tables.ts';
import type { MaintenanceSpan } from './compute-uptime.ts';
import { intersect, Intervals, isEmpty } from './intervals.ts';

/** Twice what the limits on silences allow in a month. */
const MAX_OCCURRENCES = 2_000_000;

/** A cluster's labels from a time on. */
export interface LabelChange {
  time: number;
  labels: Labels;
}

/** A silence that counts as maintenance, from its creation to its removal. */
export interface Maintenance extends Interval {
  silence: SilenceState;
}

/** From the log, so that neither a later silence nor the removal of one changes the past. */
export async function readMaintenance(db: Db, org: string): Promise<Maintenance[]> {
  const found = new Map<string, Maintenance>();
  const filters: EntryFilter[] = [
    { types: ['SilenceCreated'], containing: '"maintenance":true' },
    { types: ['SilenceDeleted'] },
  ];
  for (const filter of filters) {
    for await (const page of scanEntries(db, org, filter)) {
      for (const { type, time, data } of page.map(parseEntry)) {
        if (type === 'SilenceCreated' && data.maintenance && coversCondition(data, 'Ready'))
          found.set(data.id, { silence: data, start: Date.parse(time), end: Infinity });
        const ended = type === 'SilenceDeleted' && found.get(data.id);
        if (ended) ended.end = Date.parse(time);
      }
    }
  }
  return [...found.values()];
}

function windowsWithin(all: Maintenance[], period: Interval) {
  let count = 0;
  return all.flatMap((maintenance, number) => {
    const within = intersect(maintenance, period);
    const occurrences: Interval[] = [];
    if (isEmpty(within)) return [];
    for (const occurrence of occurrencesAfter(maintenance.silence, within.start)) {
      if (occurrence.start >= within.end) break;
      occurrences.push(intersect(occurrence, within));
      if (++count <= MAX_OCCURRENCES) continue;
      throw new RollcallError(
        'too_large',
        'Maintenance windows occur over 2 million times in this period. Give a shorter one.',
      );
    }
    const { silence } = maintenance;
    const { parts } = new Intervals(occurrences);
    return parts.length > 0 ? { number, silence, covers: coverageOf(silence), parts } : [];
  });
}

/**
 * Returns a function that gives a cluster's maintenance in a period. It goes by the labels of each
 * moment, so a new label cannot bring past time under a window.
 */
export function maintenanceFinder(
  all: Maintenance[],
  gaps: Intervals,
  period: Interval,
): (name: string, labels: LabelChange[]) => MaintenanceSpan[] {
  const byCluster = groupBy(windowsWithin(all, period), ({ silence }) => silence.cluster);
  // Most clusters lie under the same few silences.
  const unions = new LRUCache<string, Omit<MaintenanceSpan, keyof Interval>>({
    maxSize: 2 * MAX_OCCURRENCES,
    sizeCalculation: ({ windows, excluded }) => windows.parts.length + excluded.parts.length + 1,
  });
  return (name, changes) => {
    const candidates = [null, name].flatMap((cluster) => byCluster.get(cluster) ?? []);
    return changes.flatMap(({ time, labels }, index) => {
      const span = { start: index === 0 ? 0 : time, end: changes[index + 1]?.time ?? Infinity };
      if (isEmpty(intersect(span, period))) return [];
      const covering = candidates.filter(({ covers }) => covers({ name, labels }));
      const key = covering.map(({ number }) => number).join();
      let union = unions.get(key);
      if (!union) {
        const windows = new Intervals(covering.flatMap(({ parts }) => parts));
        union = { windows, excluded: new Intervals([...windows.parts, ...gaps.parts]) };
        unions.set(key, union);
      }
      return { ...span, ...union };
    });
  };
}
