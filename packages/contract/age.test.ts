import { expect, test } from 'vitest';
import { parseDuration } from '#contract';
import { formatSpan } from './age.ts';

test.each([
  ['0s', '0s'],
  ['119s', '119s'],
  ['120s', '2m'],
  ['599s', '9m59s'],
  ['630s', '10m'],
  ['179m', '179m'],
  ['190m', '3h10m'],
  ['490m', '8h'],
  ['47h', '47h'],
  ['49h', '2d1h'],
  ['193h', '8d'],
  ['729d', '729d'],
  ['731d', '2y1d'],
  ['2930d', '8y'],
])('%s is shown as kubectl shows it: %s', (span, shown) => {
  expect(formatSpan(parseDuration(span))).toBe(shown);
});

test('a server whose clock is ahead gives no negative age', () => {
  expect(formatSpan(-5000)).toBe('0s');
});
