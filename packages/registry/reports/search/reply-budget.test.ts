import { expect, onTestFinished, test, vi } from 'vitest';
import { ReplyBudget } from './reply-budget.ts';

/** How many of these replies may read on within a second, each with this many MiB so far. */
async function reading(count, mebibytes, then = () => {}) {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const budget = new ReplyBudget();
  let read = 0;
  for (let index = 0; index < count; index++) {
    const lease = budget.lease();
    void Promise.resolve(lease.add(mebibytes * 2 ** 20)).then(() => then(lease, ++read));
  }
  await vi.advanceTimersByTimeAsync(1000);
  return read;
}

test('replies that stall hold up no other', async () => {
  expect(await reading(20, 3)).toBe(20);
});

test('whole replies that the caller has not taken keep the rest waiting', async () => {
  expect(await reading(20, 3, (lease) => lease.complete())).toBe(3);
});

test('however slow they are, replies stop at the most that a search may hold', async () => {
  expect(await reading(20, 30)).toBe(2);
  expect(await reading(20, 30, (lease) => lease.release())).toBe(20);
});
