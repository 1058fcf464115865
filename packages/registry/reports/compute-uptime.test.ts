import { expect, test } from 'vitest';
import { computeUptime } from './compute-uptime.ts';

const turns = (...list) =>
  list.map(([second, status, reason = '']) => ({ time: second * 1000, status, reason }));
const at = (second) => new Date(second * 1000).toISOString();

test('uptime is time True over time True or False, within the period', () => {
  const history = turns(
    [0, 'True'],
    [40, 'False', 'Timeout'],
    [45, 'False', 'TLSError'],
    [50, 'Unknown'],
    [70, 'True'],
    [500, 'False'],
  );
  expect(computeUptime('a', history, 10_000, 130_000)).toEqual({
    name: 'a',
    uptime: 0.9,
    unknownSeconds: 20,
    downSeconds: 10,
    outages: [{ start: at(40), end: at(50), reason: 'Timeout' }],
  });
});

test('an outage is cut to the period, and has no end while it lasts', () => {
  expect(computeUptime('a', turns([0, 'False', 'Timeout']), 10_000, 20_000).outages).toEqual([
    { start: at(10), end: null, reason: 'Timeout' },
  ]);
});

test('time between two lives of a name does not count', () => {
  const history = turns([0, 'False'], [10, null], [90, 'True']);
  expect(computeUptime('a', history, 0, 100_000).uptime).toBe(0.5);
  expect(computeUptime('a', history, 20_000, 80_000).uptime).toBeNull();
});
