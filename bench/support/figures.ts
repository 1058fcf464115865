import pMap from 'p-map';

/** One line of the report. `met` is absent where there is no target. */
export interface Figure {
  work: string;
  measured: string;
  /** What runs are compared by. */
  value?: number;
  target?: string;
  met?: boolean;
}

export const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

export const percentile = (numbers: number[], share: number) =>
  numbers.toSorted((a, b) => a - b)[Math.ceil(share * numbers.length) - 1];

export const round = (value: number) => Number(value.toPrecision(3)).toLocaleString('en');

export const figure = (work: string, value: number, unit: string, detail = '') => ({
  work,
  value,
  measured: `${round(value)}${unit}${detail && ` (${detail})`}`,
});

/** The median of one figure's runs, and their range. Without values it is the first run's. */
export function medianOf(runs: Figure[]): Figure & { spread: string } {
  if (runs.length === 1 || runs[0].value === undefined) return { ...runs[0], spread: '' };
  const sorted = runs.toSorted((one, other) => one.value - other.value);
  const spread = `${round(sorted[0].value)} to ${round(sorted.at(-1).value)}`;
  return { ...sorted[Math.floor(sorted.length / 2)], spread };
}

export const atLeast = (work: string, value: number, least: number, unit: string, detail = '') => ({
  ...figure(work, value, unit, detail),
  target: `≥ ${round(least)}${unit}`,
  met: value >= least,
});

export const atMost = (work: string, value: number, most: number, unit: string, detail = '') => ({
  ...atLeast(work, value, most, unit, detail),
  target: `≤ ${round(most)}${unit}`,
  met: value <= most,
});

export async function millisecondsOf(work: () => Promise<unknown>) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

export async function medianMs(times: number, work: () => Promise<unknown>) {
  await work();
  const samples = [];
  while (samples.length < times) samples.push(await millisecondsOf(work));
  return percentile(samples, 0.5);
}

/** How often a second `work` completes, with this many at once, after a warm-up half as long. */
export async function ratePerSecond(work: () => Promise<unknown>, hands = 16, seconds = 8) {
  const start = performance.now() + seconds * 500;
  let done = 0;
  async function hand() {
    while (performance.now() < start + seconds * 1000) {
      await work();
      if (performance.now() > start) done += 1;
    }
  }
  await Promise.all(Array.from({ length: hands }, hand));
  return done / ((performance.now() - start) / 1000);
}

/** Does work for each item, this many at once. */
export const forEach = <Item>(items: Item[], hands: number, work: (item: Item) => unknown) =>
  pMap(items, async (item) => void (await work(item)), { concurrency: hands });
