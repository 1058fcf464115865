import { expect, test, vi } from 'vitest';
import { retryDelayMs } from './agent.ts';

test('retries spread from zero to a limit that doubles, and stops at 10 s for ever', () => {
  const delays = (chance) => {
    vi.spyOn(Math, 'random').mockReturnValue(chance);
    return [0, 1, 3, 4, 5000].map(retryDelayMs);
  };
  expect(delays(1)).toEqual([1000, 2000, 8000, 10_000, 10_000]);
  expect(delays(0.25)).toEqual([250, 500, 2000, 2500, 2500]);
  vi.restoreAllMocks();
});
