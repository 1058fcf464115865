import type { ConditionStatus, Uptime, UptimeGroup } from '#contract';
import type { Interval } from '../alerts/schedule.ts';
import { intersect, type Intervals, isEmpty } from './intervals.ts';
import type { ReportPeriod } from './period.ts';

/** Ready from a time on. Its status is null while the name is not registered. */
export interface StatusChange {
  time: number;
  status: ConditionStatus | null;
  reason: string;
}

/** The maintenance that applies to a cluster while its labels stay the same. */
export interface MaintenanceSpan extends Interval {
  windows: Intervals;
  /** The windows, and the gaps in which no process ran. */
  excluded: Intervals;
}

/** The cluster answered, so the fault is in Rollcall's credential. */
const REJECTIONS = ['Unauthorized', 'Forbidden'];

/** Milliseconds. `available` and `unavailable` are the parts of `up` and `down` that count for availability. */
const noTime = () => ({ up: 0, down: 0, unknown: 0, maintenance: 0, available: 0, unavailable: 0 });
export type Totals = ReturnType<typeof noTime>;

type Segment = Interval & Omit<StatusChange, 'time'>;

/** A status that is dated back, as staleness is, cuts short those before it. */
function segmentsOf(history: StatusChange[]): Segment[] {
  let next = Infinity;
  return history
    .toReversed()
    .map(({ time, status, reason }) => {
      const end = next;
      next = Math.min(time, end);
      return { start: next, end, status, reason };
    })
    .reverse();
}

function sum(
  segments: Segment[],
  spans: MaintenanceSpan[],
  gaps: Intervals,
  period: Interval,
): Totals {
  const totals = noTime();
  let index = 0;
  for (const segment of segments) {
    const { status, reason } = segment;
    if (status === null || segment.end <= period.start || segment.start >= period.end) continue;
    const whole = intersect(segment, period);
    while ((spans[index]?.end ?? Infinity) <= whole.start) index += 1;
    let excluded = 0;
    for (let at = index, span; (span = spans[at]) && span.start < whole.end; at += 1) {
      const part = intersect(span, whole);
      totals.maintenance += span.windows.overlap(part);
      excluded += span.excluded.overlap(part);
    }
    const length = Math.max(0, whole.end - whole.start);
    const seen = status === 'Unknown' ? 0 : length - gaps.overlap(whole);
    totals.unknown += length - seen;
    totals[status === 'True' ? 'up' : 'down'] += seen;
    if (status === 'True') totals.available += length - excluded;
    if (status === 'False' && !REJECTIONS.includes(reason)) totals.unavailable += length - excluded;
  }
  return totals;
}

const ratio = (good: number, bad: number): number | null =>
  good + bad > 0 ? good / (good + bad) : null;

/** The ratios of some clusters' summed times. */
export function ratiosOf(all: Totals[]): Pick<UptimeGroup, 'uptime' | 'availability'> {
  const total = (key: keyof Totals): number => all.reduce((sum, one) => sum + one[key], 0);
  return {
    uptime: ratio(total('up'), total('down')),
    availability: ratio(total('available'), total('unavailable')),
  };
}

const iso = (time: number): string => new Date(time).toISOString();

/** An outage keeps its first reason, and a restart of Rollcall does not make it two. */
function outagesOf(segments: Segment[], period: Interval): Uptime['outages'] {
  const outages: Segment[] = [];
  segments.forEach((segment, index) => {
    if (segment.status !== 'False') return;
    const last = outages.at(-1);
    if (last && segments[index - 1]?.status === 'False') last.end = segment.end;
    else outages.push({ ...segment });
  });
  return outages.flatMap((outage) => {
    const within = intersect(outage, period);
    if (isEmpty(within)) return [];
    const end = outage.end > period.end ? null : iso(within.end);
    return { start: iso(within.start), end, reason: outage.reason };
  });
}

/**
 * Sums up one name's changes, oldest first, within a period. `spans` are in order, and cover all
 * time. `gaps` count as Unknown.
 */
export function computeUptime(
  history: StatusChange[],
  spans: MaintenanceSpan[],
  gaps: Intervals,
  period: ReportPeriod,
): { totals: Totals; figures: Omit<Uptime, 'name' | 'labels'> } {
  const segments = segmentsOf(history);
  const totals = sum(isEmpty(period) ? [] : segments, spans, gaps, period);
  const daily = period.days?.intervals.map((day) => sum(segments, spans, gaps, day)) ?? [];
  const figures = {
    ...ratiosOf([totals]),
    unknownSeconds: totals.unknown / 1000,
    downSeconds: totals.down / 1000,
    maintenanceSeconds: totals.maintenance / 1000,
    outages: outagesOf(segments, period),
    days: period.days && {
      first: period.days.first,
      availability: daily.map((day) => ratio(day.available, day.unavailable)),
      unknownSeconds: daily.map((day) => day.unknown / 1000),
    },
  };
  return { totals, figures };
}
