import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NO_END } from '#contract';
import { checkCron, occurrencesAfter } from './schedule.ts';

const silence = (cron, timeZone, duration = '2h', more = {}) => ({
  from: '2020-01-01T00:00:00Z',
  until: NO_END,
  schedule: { cron, timeZone, duration },
  ...more,
});

function first(count, one, after) {
  const found = [];
  for (const occurrence of occurrencesAfter(one, +new Date(after)))
    if (found.push(occurrence) === count) break;
  return found;
}
const short = (time) => new Date(time).toISOString().slice(5, 16);
const starts = (...args) => first(...args).map(({ start }) => short(start));

test.each([
  [
    'follows summer time, and runs on the day that skips its hour',
    '0 2 * * SUN',
    'Europe/Berlin',
    '2027-03-20',
    ['03-21T01:00', '03-28T01:00', '04-04T00:00'],
  ],
  [
    'runs once on the day that repeats its hour',
    '0 2 * * 0',
    'Europe/Berlin',
    '2027-10-23',
    ['10-24T00:00', '10-31T00:00', '11-07T01:00'],
  ],
  [
    'is found from within the hour that it was moved to',
    '30 2 * * *',
    'Europe/Berlin',
    '2027-03-28T01:11Z',
    ['03-28T01:30', '03-29T00:30'],
  ],
  [
    'runs in both of a repeated hour, if it runs every hour',
    '0 * * * *',
    'Europe/Berlin',
    '2027-10-30T23:30Z',
    ['10-31T00:00', '10-31T01:00', '10-31T02:00'],
  ],
  [
    'runs once when a skipped start lands on the next',
    '0 2,3 * * *',
    'Europe/Berlin',
    '2027-03-28',
    ['03-28T01:00', '03-29T00:00'],
  ],
  [
    'runs on a day with no midnight',
    '0 0 * * *',
    'America/Santiago',
    '2027-09-04',
    ['09-04T04:00', '09-05T04:00', '09-06T03:00'],
  ],
  [
    'follows a change of half an hour',
    '0 2 * * SUN',
    'Australia/Lord_Howe',
    '2027-09-30',
    ['10-02T15:30', '10-09T15:00'],
  ],
  [
    "takes its weekday from the zone's calendar",
    '0 1 * * MON#1',
    'Pacific/Kiritimati',
    '2027-01-01',
    ['01-03T11:00', '01-31T11:00'],
  ],
])('a schedule %s', (_, cron, zone, after, expected) => {
  expect(starts(expected.length, silence(cron, zone, '1m'), after)).toEqual(expected);
});

test('an occurrence lasts its duration in elapsed time, and is cut to from and until', () => {
  const bounds = { from: '2027-10-24T01:00Z', until: '2027-11-07T01:30Z' };
  const all = first(9, silence('0 2 * * SUN', 'Europe/Berlin', '2h', bounds), '2027-01-01');
  expect(all.map(({ start, end }) => `${short(start)} ${short(end)}`)).toEqual([
    '10-24T01:00 10-24T02:00',
    '10-31T00:00 10-31T02:00',
    '11-07T01:00 11-07T01:30',
  ]);
});

test('occurrences do not depend on when they are asked for, so a restart changes none', () => {
  const changes = fc.constantFrom(
    ['Europe/Berlin', '2027-03-26'],
    ['Europe/Berlin', '2027-10-29'],
    ['America/Nuuk', '2027-03-26'],
    ['America/Santiago', '2027-04-02'],
    ['Australia/Lord_Howe', '2027-04-02'],
  );
  const hours = fc.constantFrom('0', '1', '2', '23', '1-3', '*');
  const property = fc.property(
    changes,
    hours,
    fc.nat(59),
    fc.nat(4 * 24 * 60),
    ([zone, day], hour, minute, later) => {
      const one = silence(`${minute} ${hour} * * *`, zone, '45m');
      const time = Date.parse(day) + later * 60_000;
      const fromEarlier = first(110, one, day).filter(({ end }) => end > time);
      expect(first(3, one, time)).toEqual(fromEarlier.slice(0, 3));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('of occurrences that overlap, only the latest under way is given', () => {
  expect(starts(2, silence('0 * * * *', 'UTC', '8h'), '2027-01-01T12:30Z')).toEqual([
    '01-01T12:00',
    '01-01T13:00',
  ]);
  expect(starts(2, silence('0 0 1 * *', 'UTC', '30d'), '2027-01-30')).toEqual([
    '01-01T00:00',
    '02-01T00:00',
  ]);
});

test('a wrong expression is refused with its cause, and an impossible date never occurs', () => {
  expect(() => checkCron('61 2 * * *')).toThrow(/minute: 61.*Write it like/);
  expect(() => checkCron('0 2 * * FUNDAY')).toThrow('the weekday (FUNDAY)');
  expect(first(1, silence('0 0 30 2 *', 'UTC'), '2027-01-01')).toEqual([]);
});
