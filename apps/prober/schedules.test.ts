import { expect, test } from 'vitest';
import { roundSchedules, shardsOf } from './schedules.ts';

const all = shardsOf(0, 1);
const fleetOf = (size, intervalMs) =>
  new Map([[intervalMs, all.map((shard) => Math.ceil((size - shard) / all.length))]]);

test.each([1, 2, 5, 24])('%i partitions hold every shard once', (count) => {
  const shards = Array.from({ length: count }, (_, partition) => shardsOf(partition, count));
  expect(shards.flat().sort((one, other) => one - other)).toEqual(all);
});

test.each([100, 1000, 5000, 3_600_000])(
  'at %i ms each shard has one job, inside the interval',
  (intervalMs) => {
    const schedules = roundSchedules(all, fleetOf(10_000, intervalMs));
    expect(schedules.flatMap(({ data }) => data.shards).sort((one, other) => one - other)).toEqual(
      all,
    );
    const offsets = schedules.map(({ offset }) => offset);
    expect(new Set(offsets).size).toBe(schedules.length);
    expect(Math.max(...offsets)).toBeLessThan(intervalMs);
  },
);

test('an empty shard has no job', () => {
  const sizes = new Map([5000, 60_000].map((intervalMs) => [intervalMs, [0, 0, 0, 1]]));
  expect(roundSchedules(all, sizes).map(({ every }) => every)).toEqual([5000, 60_000]);
});

test.each([
  [5, 1],
  [1000, 2],
  [1001, 4],
  [10_000, 24],
])('%i clusters take %i jobs an interval', (size, jobs) => {
  expect(roundSchedules(all, fleetOf(size, 5000))).toHaveLength(jobs);
});
