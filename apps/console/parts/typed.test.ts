import { expect, test } from 'vitest';
import { durationIn, parseEnd } from './typed.ts';

const now = +new Date('2027-03-01T12:00');

test.each([
  ['1h', '2027-03-01T13:00'],
  [' 1h 30m ', '2027-03-01T13:30'],
  ['1h30m', '2027-03-01T13:30'],
  ['1.5 Hours', '2027-03-01T13:30'],
  ['14:30', '2027-03-01T14:30'],
  ['9:00', '2027-03-02T09:00'],
  ['2027-03-05', '2027-03-05T00:00'],
  ['2027-03-05 14:30', '2027-03-05T14:30'],
  ['2027-03-05T14:30', '2027-03-05T14:30'],
])('%j ends at %s, local time', (text, end) => {
  expect(parseEnd(text, now)).toBe(+new Date(end));
});

test.each([
  '',
  '5',
  'soon',
  '3M',
  '1 fortnight',
  '-1h',
  '24:00',
  '2027-02-30',
  '2027-13-01',
  '999999999999y',
])('%j is no end', (text) => {
  expect(parseEnd(text, now)).toBeNaN();
});

test.each([
  ['5m', '5m'],
  ['1m30s', '90s'],
  ['auto', 'auto'],
  ['', undefined],
])('the duration %j is sent as %j', (text, sent) => {
  expect(durationIn(() => text, 'for')).toBe(sent);
});
