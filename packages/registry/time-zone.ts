// A wall time is what a zone's clocks show, written as if that were a time in UTC.
import { LRUCache } from 'lru-cache';

export const DAY_MS = 86_400_000;

const formats = new LRUCache<string, Intl.DateTimeFormat>({
  max: 100,
  memoMethod: (timeZone) => new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }),
});

function offsetAt(timeZone: string, time: number): number {
  const [, sign, hours = 0, minutes = 0] =
    /GMT([-+])(\d\d):(\d\d)/.exec(formats.memo(timeZone).format(time)) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** The wall time of the midnight that starts a zone's day. */
export const dayAt = (timeZone: string, time: number): number =>
  Math.floor((time + offsetAt(timeZone, time)) / DAY_MS) * DAY_MS;

/**
 * Returns a function that gives the moments at which a zone's clocks show a wall time of one day.
 * A time that they repeat has two. One that they skip is as much later as they jump.
 */
export function momentsOn(timeZone: string, day: number): (wall: number) => number[] {
  const [before, after] = [offsetAt(timeZone, day - DAY_MS), offsetAt(timeZone, day + 2 * DAY_MS)];
  if (before === after) return (wall) => [wall - before];
  return (wall) => {
    const shown = [before, after].filter((offset) => offsetAt(timeZone, wall - offset) === offset);
    return (shown.length > 0 ? shown : [before]).map((offset) => wall - offset);
  };
}

/** The moment at which a day starts in a zone. */
export const startOfDay = (timeZone: string, day: number): number =>
  Math.min(...momentsOn(timeZone, day)(day));
