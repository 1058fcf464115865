import { expect, test } from 'vitest';
import { decideCondition } from './conditions.ts';
import { countRound, readyVerdict } from './readiness.ts';

const reasons = {
  o: 'Healthy',
  r: 'ConnectionRefused',
  t: 'Timeout',
  c: 'CredentialUnavailable',
  s: 'HeartbeatStale',
  p: 'ProberOffline',
  h: 'Throttled',
};
const letterOf = (reason) => Object.keys(reasons).find((letter) => reasons[letter] === reason);

// Each letter of `rounds` is one round, and each of `settled` is Ready after that round.
// A capital is a failure that its prober has not confirmed.
test.each([
  ['three failures turn it False', 'o', 'rrr', 'oor'],
  ['a good round restarts the count', 'o', 'rrorro', 'oooooo'],
  ['failures of any reason add up', 'o', 'rtt', 'oot'],
  ['two good rounds turn it True', 'r', 'oroo', 'rrro'],
  ['a new reason needs a run of its own', 'r', 'ttrttt', 'rrrrrt'],
  ['a credential that does not open is no failure of the cluster', 'o', 'rrccc', 'ooooc'],
  ['failures that alternate between False and Unknown leave True', 'o', 'rcrcr', 'oooor'],
  ['so do two Unknown reasons', 'o', 'chc', 'ooc'],
  ["the prober's own faults do not add up to False", 'o', 'pprp', 'ooop'],
  ['staleness ends on mixed failures too', 's', 'crcrc', 'ssssc'],
  ['staleness ends only on confirmation', 's', 'rroo', 'ssso'],
  ['failures that two probers share wait for one to confirm them', 'o', 'RRRRr', 'oooor'],
  ['probers that never confirm still turn it False', 'o', 'RRRRRR', 'ooooor'],
])('%s', (_, start, rounds, settled) => {
  let state = { reason: reasons[start], streak_key: '', streak: 0 };
  const seen = [...rounds].map((letter) => {
    const round = { reason: reasons[letter.toLowerCase()], unconfirmed: /[A-Z]/.test(letter) };
    state = countRound(state, round, 3);
    return letterOf(state.reason);
  });
  expect(seen.join('')).toBe(settled);
});

test('only a new status moves the transition time, never backwards, and a message alone is no event', () => {
  const since = '2026-01-01T00:00:00.000Z';
  const conditions = [{ ...readyVerdict('Timeout', 'a'), lastTransitionTime: since }];
  const decide = (reason, year) =>
    decideCondition(
      { name: 'a', uid: 'b', conditions },
      readyVerdict(reason, 'b'),
      new Date(year),
    ).map(({ data }) => data.lastTransitionTime);
  expect(decide('Timeout', '2027')).toEqual([]);
  expect(decide('TLSError', '2027')).toEqual([since]);
  expect(decide('Healthy', '2027')).toEqual(['2027-01-01T00:00:00.000Z']);
  expect(decide('HeartbeatStale', '2025')).toEqual([since]);
});
