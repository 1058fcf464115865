import { expect, onTestFinished, test, vi } from 'vitest';
import { DialGate } from './dial-gate.ts';

test('however long the loop looks idle, a turn admits five at most, confirmations first', async () => {
  vi.useFakeTimers();
  onTestFinished(vi.useRealTimers);
  const gate = new DialGate();
  const admitted = [];
  const ask = (purpose) => void gate.admit(purpose).then(() => admitted.push(purpose));
  for (let count = 0; count < 1000; count += 1) ask('round');
  await vi.advanceTimersByTimeAsync(1000);
  admitted.length = 0;
  ask('chore');
  ask('confirmation');
  await vi.advanceTimersToNextTimerAsync();
  expect(admitted).toEqual(['confirmation', 'round', 'round', 'round', 'round']);
});
