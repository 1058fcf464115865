import { type Period, RollcallError } from '#contract';
import type { Interval } from '../alerts/schedule.ts';
import { DAY_MS, dayAt, startOfDay } from '../time-zone.ts';
import { intersect } from './intervals.ts';

const DEFAULT_DAYS = 30;
const MAX_DAILY_DAYS = 93;

/** The time that a report covers. It never reaches into the future. */
export interface ReportPeriod extends Interval {
  /** Its days, if they were asked for, with the date of the first. */
  days?: { first: string; intervals: Interval[] };
}

const refuse = (detail: string): RollcallError => new RollcallError('invalid_request', detail);

function boundsOf({ since, until, month, timeZone = 'UTC' }: Period, now: number): Interval {
  if (month) {
    if (since ?? until) throw refuse('Give a month, or since and until, not both.');
    const first = new Date(`${month}-01`);
    const next = Date.UTC(first.getUTCFullYear(), first.getUTCMonth() + 1);
    return { start: startOfDay(timeZone, +first), end: Math.min(startOfDay(timeZone, next), now) };
  }
  if (since && until && since > until) throw refuse('since must not lie after until.');
  const end = Math.min(until ? Date.parse(until) : now, now);
  return { start: Math.max(0, since ? Date.parse(since) : end - DEFAULT_DAYS * DAY_MS), end };
}

function daysOf(period: Interval, timeZone: string): ReportPeriod['days'] {
  const [first, last] = [dayAt(timeZone, period.start), dayAt(timeZone, period.end - 1)];
  const length = Math.max(0, (last - first) / DAY_MS + 1);
  if (length > MAX_DAILY_DAYS)
    throw refuse(`Daily figures cover at most ${MAX_DAILY_DAYS} days. Give a shorter period.`);
  const startOf = (index: number): number => startOfDay(timeZone, first + index * DAY_MS);
  return {
    first: new Date(first).toISOString().slice(0, 10),
    intervals: Array.from({ length }, (_, index) =>
      intersect(period, { start: startOf(index), end: startOf(index + 1) }),
    ),
  };
}

/** @throws `invalid_request` if the fields contradict each other */
export function resolvePeriod(query: Period, now: number): ReportPeriod {
  const daily = query.daily === 'true';
  if (query.timeZone && !query.month && !daily)
    throw refuse('A time zone goes with a month. Other times carry their own zone.');
  const period = boundsOf(query, now);
  return { ...period, days: daily ? daysOf(period, query.timeZone ?? 'UTC') : undefined };
}
