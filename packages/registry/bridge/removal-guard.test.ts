import { expect, test } from 'vitest';
import { RemovalGuard } from './removal-guard.ts';

const names = (count, first = 0) => Array.from({ length: count }, (_, at) => `c${first + at}`);

/** Reviews a list, and again once it has been quiet. */
function settle(guard, missing, owned, now = 0) {
  const { againAt } = guard.review(missing, owned, now);
  const { remove } = guard.review(missing, owned, Math.min(againAt, now + 2000));
  guard.noteRemoved(remove.length, now + 2000);
  return remove;
}

test.each([
  [1, 1, false],
  [2, 2, false],
  [3, 6, false],
  [3, 5, true],
  [1000, 2000, false],
  [1001, 2000, true],
])('given %i of %i clusters gone, then a confirmation is needed: %s', (gone, owned, isHeld) => {
  const guard = new RemovalGuard();
  expect([settle(guard, names(gone), owned).length, guard.held.length]).toEqual(
    isHeld ? [0, gone] : [gone, 0],
  );
});

test('given a namespace that is emptied one Secret at a time, then all of it is judged as one', () => {
  const guard = new RemovalGuard();
  for (let gone = 1; gone <= 8; gone += 1)
    expect(guard.review(names(gone), 8, gone * 1000).remove).toEqual([]);
  expect(settle(guard, names(8), 8, 9000)).toEqual([]);
  expect(guard.held).toHaveLength(8);
});

test('given batches that add up to most within a minute, then the one that tips it is held', () => {
  const guard = new RemovalGuard();
  expect(settle(guard, names(8), 20, 0)).toHaveLength(8);
  expect(settle(guard, names(4, 8), 12, 10_000)).toEqual([]);
});

test('given held clusters, when a restore lists them again one by one, then none is removed', () => {
  const guard = new RemovalGuard();
  settle(guard, names(6), 6);
  for (let left = 5; left >= 0; left -= 1) {
    expect(settle(guard, names(left), 6, 60_000 - left * 5000)).toEqual([]);
    expect(guard.held).toEqual(names(left));
  }
});

test('given held clusters, when new ones arrive, then they stay held until they are listed again', () => {
  const guard = new RemovalGuard(names(3));
  expect(settle(guard, names(3), 100)).toEqual([]);
  guard.review([], 100, 5000);
  expect(guard.held).toEqual([]);
});
