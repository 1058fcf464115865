import { expect, test } from 'vitest';
import { wasImpaired } from './lease.ts';

test.each([
  ['agents queue at a saturated process', { utilization: 0.97, clustersArrived: 6 }, true],
  ['its lease has expired', { ms: 16_000 }, true],
  ['it is only busy', { utilization: 1, clustersArrived: 1 }, false],
  ['it takes many agents with ease', { clustersArrived: 500 }, false],
])('a replica answers for missing agents or not when %s', (_, period, expected) => {
  expect(wasImpaired({ ms: 2000, utilization: 0.3, clustersArrived: 0, ...period })).toBe(expected);
});
