import { joinSelectors, type Labels, parseSelector, type SilenceState } from '#contract';

/** Until when a cluster's triggers are held back at a time; undefined if they are not. */
export type SilenceMatcher = (
  cluster: { name: string | null; source?: string; labels: Labels },
  time: number,
) => number | undefined;

/**
 * Rollcall's own alert has no name, and only a silence of everything covers it. A source's alert is
 * covered by a selector that matches the labels which it gives its clusters.
 */
export function createSilenceMatcher(silences: SilenceState[]): SilenceMatcher {
  const parsed = silences.map(({ cluster, selector, scope, from, until }) => ({
    cluster,
    total: cluster === null && selector.trim() === '',
    selects: parseSelector(joinSelectors(selector, scope)),
    from: Date.parse(from),
    until: Date.parse(until),
  }));
  return ({ name, source, labels }, time) =>
    parsed.find(
      ({ cluster, total, selects, from, until }) =>
        from <= time &&
        time < until &&
        (name === null && source === undefined
          ? total
          : (cluster ?? name) === name && selects(labels)),
    )?.until;
}
