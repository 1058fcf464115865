import { age, timeLeft } from '#contract';
import type { Cell } from './table.ts';

// A file outlives the moment that it was written, so CSV gets the time itself.

export const ageCell = (time: string, now?: number): Cell => ({
  text: age(time, now),
  exact: time,
});

/** Null stands for never. */
export const timeLeftCell = (time: string | null): Cell =>
  time === null ? 'never' : { text: timeLeft(time), exact: time };
