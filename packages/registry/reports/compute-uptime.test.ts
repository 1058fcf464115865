import fc from 'fast-check';
import { expect, test } from 'vitest';
import { computeUptime } from './compute-uptime.ts';
import { Intervals } from './intervals.ts';
import { maintenanceFinder } from './maintenance.ts';
import { resolvePeriod } from './period.ts';

const turns = (...list) =>
  list.map(([second, status, reason = '']) => ({ time: second * 1000, status, reason }));
const at = (second) => new Date(second * 1000).toISOString();
const between = ([start, end]) => ({ start: start * 1000, end: end * 1000 });

/** `windows` and `gaps` are pairs of seconds. A window is for env=prod, and was created at its third. */
function figuresOf(
  history,
  start,
  end,
  { windows = [], gaps = [], labels = [[0, 'prod']], days } = {},
) {
  const maintenance = windows.map(([from, until, created = 0]) => ({
    silence: { cluster: null, selector: 'env=prod', from: at(from), until: at(until) },
    ...between([created, Infinity]),
  }));
  const [period, unseen] = [{ start, end, days }, new Intervals(gaps.map(between))];
  const changes = labels.map(([second, env]) => ({ time: second * 1000, labels: { env } }));
  const spans = maintenanceFinder(maintenance, unseen, period)('a', changes);
  return computeUptime(history, spans, unseen, period).figures;
}

test('uptime is time True over time True or False, within the period', () => {
  const history = turns(
    [0, 'True'],
    [40, 'False', 'Timeout'],
    [45, 'False', 'TLSError'],
    [50, 'Unknown'],
    [70, 'True'],
    [500, 'False'],
  );
  expect(figuresOf(history, 10_000, 130_000)).toEqual({
    availability: 0.9,
    maintenanceSeconds: 0,
    uptime: 0.9,
    unknownSeconds: 20,
    downSeconds: 10,
    outages: [{ start: at(40), end: at(50), reason: 'Timeout' }],
  });
});

test('an outage is cut to the period, and has no end while it lasts', () => {
  expect(figuresOf(turns([0, 'False', 'Timeout']), 10_000, 20_000).outages).toEqual([
    { start: at(10), end: null, reason: 'Timeout' },
  ]);
});

test('time between two lives of a name does not count', () => {
  const history = turns([0, 'False'], [10, null], [90, 'True']);
  expect(figuresOf(history, 0, 100_000).uptime).toBe(0.5);
  expect(figuresOf(history, 20_000, 80_000).uptime).toBeNull();
});

test('time in which no process ran is Unknown, and does not split an outage', () => {
  const history = turns([0, 'True'], [50, 'False', 'Timeout'], [80, 'True']);
  expect(
    figuresOf(history, 0, 100_000, {
      gaps: [
        [10, 40],
        [60, 70],
      ],
    }),
  ).toMatchObject({
    uptime: 40 / 60,
    unknownSeconds: 40,
    downSeconds: 20,
    outages: [{ start: at(50), end: at(80) }],
  });
});

test('availability leaves out maintenance and a rejected credential, and uptime does not', () => {
  const history = turns(
    [0, 'True'],
    [40, 'False', 'Timeout'],
    [60, 'False', 'Unauthorized'],
    [80, 'True'],
  );
  expect(
    figuresOf(history, 0, 100_000, {
      windows: [
        [30, 50],
        [35, 45],
      ],
    }),
  ).toMatchObject({
    uptime: 0.6,
    availability: 50 / 60,
    maintenanceSeconds: 20,
  });
});

test('neither an earlier start nor a new label brings past time under a window', () => {
  const history = turns([0, 'False', 'Timeout'], [50, 'True']);
  const backdated = figuresOf(history, 0, 100_000, { windows: [[0, 100, 90]] });
  const labels = [
    [0, 'dev'],
    [90, 'prod'],
  ];
  expect(backdated).toMatchObject({ availability: 40 / 90, maintenanceSeconds: 10 });
  expect(figuresOf(history, 0, 100_000, { windows: [[0, 100]], labels })).toEqual(backdated);
});

test('every figure equals a count made second by second', () => {
  const second = fc.nat(60);
  const pairs = fc.array(
    fc.tuple(second, second).map((pair) => pair.sort((a, b) => a - b)),
    { maxLength: 4 },
  );
  const inOrder = (value) =>
    fc.array(fc.tuple(second, value), { maxLength: 6 }).map((all) => all.sort(([a], [b]) => a - b));
  const state = fc.constantFrom(
    ['True'],
    ['Unknown'],
    [null],
    ['False', 'Timeout'],
    ['False', 'Forbidden'],
  );
  const property = fc.property(
    inOrder(state),
    inOrder(fc.constantFrom('prod', 'dev')),
    pairs,
    pairs,
    (states, envs, windows, gaps) => {
      const labels = [[0, 'prod'], ...envs];
      const seconds = Array.from({ length: 50 }, (_, index) => index + 5).flatMap((now) => {
        const current = (changes) => changes.findLast(([time]) => time <= now)?.[1];
        const within = (all) => all.some(([from, to]) => from <= now && now < to);
        const [status, reason] = current(states) ?? [];
        const planned = within(windows) && current(labels) === 'prod';
        return status ? { status: within(gaps) ? 'Unknown' : status, reason, planned } : [];
      });
      const counted = seconds.filter((one) => !one.planned && one.reason !== 'Forbidden');
      const count = (all, status) => all.filter((one) => one.status === status).length;
      const ratio = (all) => count(all, 'True') / (count(all, 'True') + count(all, 'False'));
      const history = turns(...states.map((one) => one.flat()));
      const figures = figuresOf(history, 5000, 55_000, { windows, gaps, labels });
      expect([figures.uptime ?? NaN, figures.availability ?? NaN]).toEqual([
        ratio(seconds),
        ratio(counted),
      ]);
      expect(figures).toMatchObject({
        unknownSeconds: count(seconds, 'Unknown'),
        downSeconds: count(seconds, 'False'),
        maintenanceSeconds: seconds.filter(({ planned }) => planned).length,
      });
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a month and its days are UTC's, or a time zone's with its changes of the clocks", () => {
  const now = Date.parse('2027-06-01');
  expect(resolvePeriod({ month: '2026-12' }, now)).toEqual({
    start: Date.parse('2026-12-01'),
    end: Date.parse('2027-01-01'),
  });
  const { start, end, days } = resolvePeriod(
    { month: '2026-10', timeZone: 'Europe/Berlin', daily: 'true' },
    now,
  );
  expect([start, end]).toEqual(['2026-09-30T22:00Z', '2026-10-31T23:00Z'].map(Date.parse));
  const outage = Date.parse('2026-10-24T22:00Z') / 1000;
  const history = turns([0, 'True'], [outage, 'False', 'Timeout'], [outage + 3600, 'True']);
  const figures = figuresOf(history, start, end, { days });
  expect(figures.days.first).toBe('2026-10-01');
  expect(figures.days.availability).toEqual(
    Array(31)
      .fill(1)
      .with(24, 24 / 25),
  );
});
