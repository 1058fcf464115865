import { joinSelectors, type Labels, parseSelector, type SilenceState } from '#contract';

/** Until when a cluster's triggers are held back at a time; undefined if they are not. */
export type SilenceMatcher = (
  cluster: { name: string | null; labels: Labels },
  time: number,
) => number | undefined;

/** Rollcall's own alert has no name, and only a silence of everything covers it. */
export function createSilenceMatcher(silences: SilenceState[]): SilenceMatcher {
  const parsed = silences.map(({ cluster, selector, scope, from, until }) => ({
    cluster,
    total: cluster === null && selector.trim() === '',
    selects: parseSelector(joinSelectors(selector, scope)),
    from: Date.parse(from),
    until: Date.parse(until),
  }));
  return ({ name, labels }, time) =>
    parsed.find(
      ({ cluster, total, selects, from, until }) =>
        from <= time &&
        time < until &&
        (name === null ? total : (cluster ?? name) === name && selects(labels)),
    )?.until;
}
