import {
  coversCondition,
  joinSelectors,
  type Labels,
  parseSelector,
  type SilenceState,
} from '#contract';
import { type Interval, occurrencesAfter } from '../schedule.ts';

/** A cluster, an import source, or with neither name, Rollcall itself. */
interface Subject {
  name: string | null;
  source?: string;
  labels: Labels;
}

/** Until when the trigger of an alert is held back at a time; undefined if it is not. */
export type SilenceMatcher = (
  subject: Subject,
  condition: string,
  time: number,
) => number | undefined;

/**
 * Returns a test of whom a silence covers. Only a silence of everything covers Rollcall itself. A
 * source is covered by a selector that matches the labels which it gives its clusters.
 */
export function coverageOf(silence: SilenceState): (subject: Subject) => boolean {
  const { cluster, selector, scope } = silence;
  const total = cluster === null && selector.trim() === '';
  const selects = parseSelector(joinSelectors(selector, scope));
  return ({ name, source, labels }) =>
    name === null && source === undefined ? total : (cluster ?? name) === name && selects(labels);
}

/** Returns a function that gives the end of the occurrence under way at a time, if one is. */
function endFinder(silence: SilenceState): (time: number) => number | undefined {
  let askedAt = Infinity;
  let next: Interval | undefined;
  return (time) => {
    // A burst of alerts asks about nearly the same time, and a schedule is slow to work out.
    if (time < askedAt || (next && time >= next.end)) {
      askedAt = time;
      [next] = occurrencesAfter(silence, time);
    }
    return next && next.start <= time ? next.end : undefined;
  };
}

export function createSilenceMatcher(silences: SilenceState[]): SilenceMatcher {
  const parsed = silences.map((silence) => ({
    silence,
    covers: coverageOf(silence),
    endAt: endFinder(silence),
  }));
  return (subject, condition, time) =>
    parsed
      .find(
        ({ silence, covers, endAt }) =>
          coversCondition(silence, condition) && covers(subject) && endAt(time) !== undefined,
      )
      ?.endAt(time);
}
