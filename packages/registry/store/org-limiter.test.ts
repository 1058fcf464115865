import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { OrgLimiter } from './org-limiter.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => void vi.useRealTimers());

/** Pauses in each of 20 turns of the event loop, and returns the turn in which work started. */
async function turnOfStart(turnMs: number): Promise<number> {
  const limiter = new OrgLimiter(1);
  let turn = 0;
  limiter.pause();
  const started = limiter.run('a', () => Promise.resolve(turn));
  for (; turn < 20; turn += 1) {
    await nextTurn();
    vi.advanceTimersByTime(turnMs);
    limiter.pause();
  }
  return started;
}

test('work waits for as long as every turn asks for a pause', async () => {
  expect(await turnOfStart(1)).toBe(20);
});

test('pauses that never end hold work back for 250 ms', async () => {
  expect(await turnOfStart(50)).toBe(5);
});
