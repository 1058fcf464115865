import { Cron } from 'croner';
import { LRUCache } from 'lru-cache';
import { parseDuration, type Schedule, type SilenceState, fieldError } from '#contract';
import { DAY_MS, dayAt, momentsOn } from '../time-zone.ts';

const HOUR_MS = 3_600_000;
/** As croner numbers them in its errors, after the seconds. */
const FIELDS = ['', 'minute', 'hour', 'day', 'month', 'weekday'];

export interface Interval {
  start: number;
  end: number;
}

/**
 * A cron expression over wall times. Croner's own time zones are not used, because in the hour after
 * clocks go forward it no longer finds an occurrence that it had moved into that hour.
 */
interface Pattern {
  days: Cron;
  timesOfDay: number[];
  startsAnHour: number;
  /** As in cron itself, only a pattern for every hour runs in both of a repeated hour. */
  repeats: boolean;
}

function parsePattern(cron: string): Pattern {
  const [minute, hour = '', ...date] = cron.split(' ');
  const inUtc = (pattern: string): Cron => new Cron(pattern, { utcOffset: 0, mode: '5-part' });
  const within = (pattern: string, count: number, limit: number): number[] =>
    inUtc(pattern)
      .nextRuns(count, new Date(DAY_MS - 1))
      .map((time) => time.getTime() - DAY_MS)
      .filter((time) => time < limit);
  const [hours, minutes] = [
    within(`0 ${hour} * * *`, 24, DAY_MS),
    within(`${minute} * * * *`, 60, HOUR_MS),
  ];
  return {
    days: inUtc(`0 0 ${date.join(' ')}`),
    timesOfDay: hours.flatMap((start) => minutes.map((offset) => start + offset)),
    startsAnHour: minutes.length,
    repeats: hours.length === 24,
  };
}

const patterns = new LRUCache<string, Pattern>({ max: 2000, memoMethod: parsePattern });

/** @throws `invalid_request` if the expression cannot be read */
export function checkCron(cron: string): void {
  try {
    patterns.memo(cron);
  } catch (error) {
    const cause = (error instanceof Error ? error.message : '')
      .replace(/^CronPattern: |\.$/g, '')
      .replace(/configuration entry (\d)/, (_, field: string) => `the ${FIELDS[Number(field)]}`);
    throw fieldError(
      'schedule.cron',
      `The cron expression is wrong: ${cause}. Write it like "0 2 * * SUN".`,
    );
  }
}

/** The starts of a schedule that lie after a time, in order. */
function* startsAfter({ cron, timeZone }: Schedule, time: number): Generator<number> {
  const { days, timesOfDay, repeats } = patterns.memo(cron);
  // A skipped hour can move a start into the next day.
  let day = days.nextRun(new Date(dayAt(timeZone, time - 2 * HOUR_MS) - 1));
  for (let last = time; day; day = days.nextRun(day)) {
    const [midnight, momentsOf] = [+day, momentsOn(timeZone, +day)];
    const starts = timesOfDay.flatMap((offset) =>
      momentsOf(midnight + offset).slice(0, repeats ? 2 : 1),
    );
    for (const start of starts.sort((one, other) => one - other)) {
      if (start > last) yield (last = start);
    }
  }
}

/** The last start within some time up to a moment. It looks back no further than it must. */
function lastStart(schedule: Schedule, time: number, within: number): number | undefined {
  for (let back = HOUR_MS; ; back *= 4) {
    let last: number | undefined;
    for (const start of startsAfter(schedule, time - Math.min(back, within))) {
      if (start > time) break;
      last = start;
    }
    if (last !== undefined || back >= within) return last;
  }
}

/**
 * The times for which a silence holds that end after a time, in order. They may overlap. Of those
 * that are under way at that time, only the one that ends last is given.
 */
export function* occurrencesAfter(
  silence: Pick<SilenceState, 'from' | 'until' | 'schedule'>,
  time: number,
): Generator<Interval, void> {
  const { schedule } = silence;
  const [from, until] = [Date.parse(silence.from), Date.parse(silence.until)];
  if (until <= time) return;
  if (!schedule) {
    yield { start: from, end: until };
    return;
  }
  const [duration, after] = [parseDuration(schedule.duration), Math.max(from, time)];
  const occurrence = (start: number): Interval => ({
    start: Math.max(start, from),
    end: Math.min(start + duration, until),
  });
  const current = lastStart(schedule, after, duration);
  if (current !== undefined) yield occurrence(current);
  for (const start of startsAfter(schedule, after)) {
    if (start >= until) return;
    yield occurrence(start);
  }
}

/** Whether a schedule can start more than once in an hour. */
export const isFrequent = ({ cron }: Schedule): boolean => patterns.memo(cron).startsAnHour > 1;
