import type { Interval } from '../alerts/schedule.ts';

/** The union of some intervals of time, which can be measured in logarithmic time. */
export class Intervals {
  /** In order and apart, each with the length of all before it. */
  readonly parts: (Interval & { before: number })[] = [];

  constructor(intervals: Interval[]) {
    for (const { start, end } of intervals.toSorted((one, other) => one.start - other.start)) {
      if (end <= start) continue;
      const last = this.parts.at(-1);
      if (last && start <= last.end) last.end = Math.max(last.end, end);
      else this.parts.push({ start, end, before: last ? last.before + last.end - last.start : 0 });
    }
  }

  /** How much of an interval they cover. */
  overlap({ start, end }: Interval): number {
    return this.#lengthBefore(end) - this.#lengthBefore(start);
  }

  #lengthBefore(time: number): number {
    let [low, high] = [0, this.parts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.parts[middle]?.start ?? Infinity) < time) low = middle + 1;
      else high = middle;
    }
    const part = low > 0 ? this.parts[low - 1] : undefined;
    return part ? part.before + Math.min(time, part.end) - part.start : 0;
  }
}

/** What two intervals share. It is empty if its end is not after its start. */
export const intersect = (one: Interval, other: Interval): Interval => ({
  start: Math.max(one.start, other.start),
  end: Math.min(one.end, other.end),
});

export const isEmpty = ({ start, end }: Interval): boolean => end <= start;
