import { Registry as Metrics } from 'prom-client';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createErrorReporter } from './error-reporter.ts';
import { DatabaseUnavailable, QueueUnavailable } from './unavailable.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function reporter() {
  const lines: unknown[] = [];
  const metrics = new Metrics();
  const log = { error: (fields: unknown) => void lines.push(fields), debug: () => undefined };
  return { lines, metrics, report: createErrorReporter(log, metrics) };
}

test('every error is counted, and a flood is one line for each task in 30 s', async () => {
  const { lines, metrics, report } = reporter();
  for (let count = 1; count <= 100; count++) report('round', count);
  report('job', 'other');
  expect(lines).toEqual([
    { task: 'round', err: 1, omitted: 0 },
    { task: 'job', err: 'other', omitted: 0 },
  ]);
  vi.advanceTimersByTime(60_000);
  report('round', 101);
  expect(lines.slice(2)).toEqual([
    { task: 'round', err: 100, omitted: 98 },
    { task: 'round', err: 101, omitted: 0 },
  ]);
  expect(await metrics.metrics()).toContain('rollcall_errors_total{task="round"} 101');
});

test('an outage of the database or the queue is neither logged as an error nor counted', async () => {
  const { lines, metrics, report } = reporter();
  report('round', new DatabaseUnavailable(new Error('refused')));
  report('round', new QueueUnavailable(new Error('refused')));
  expect(lines).toEqual([]);
  expect(await metrics.metrics()).not.toContain('task="round"');
});
