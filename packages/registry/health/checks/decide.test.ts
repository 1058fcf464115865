import { expect, test } from 'vitest';
import { decideChecks } from './decide.ts';

const at = (second) => new Date(second * 1000).toISOString();
const good = { status: 'True', reason: 'Good', message: '' };
const unknown = (reason) => ({ status: 'Unknown', reason, message: '' });
const bad = (names, severity = 'warning') => ({
  status: 'False',
  reason: 'Bad',
  message: '',
  severity,
  faults: [...names].map((name) => ({ name })),
});

/** Takes looks, given by their second, and returns what each appended. */
function changes(looks, { readySince = 0, ready = 'True' } = {}) {
  const readiness = { type: 'Ready', status: ready, lastTransitionTime: at(readySince) };
  let current = { type: 'X', ...good, lastTransitionTime: at(0) };
  let progress = {};
  return Object.entries(looks).flatMap(([second, { revision, ...verdict }]) => {
    const cluster = { registered: at(0), conditions: [readiness, current] };
    const results = [{ type: 'X', revision, time: second * 1000, finding: { verdict } }];
    const look = { started: second * 1000, ended: second * 1000, results };
    const decision = decideChecks(cluster, progress, look, 20_000);
    progress = JSON.parse(JSON.stringify(decision.progress));
    current = decision.drafts[0]?.data ?? current;
    return decision.drafts.map(({ data }) => `${second} ${data.severity ?? data.reason}`);
  });
}

test.each([
  ['a fault needs a second look', { 100: bad('a'), 110: bad('a'), 120: bad('a') }, ['120 warning']],
  ['a restart of 10 s is none', { 100: bad('a'), 120: good, 180: bad('a'), 200: good }, []],
  ['two objects do not confirm each other', { 100: bad('a'), 120: bad('b'), 140: bad('c') }, []],
  ['one that stays among others does', { 100: bad('ab'), 120: bad('bc') }, ['120 warning']],
  [
    'a recovery counts at once',
    { 100: bad('a'), 120: bad('a'), 121: good },
    ['120 warning', '121 Good'],
  ],
  [
    'critical needs its own second look, and a warning after it none',
    {
      100: bad('a'),
      120: bad('a'),
      130: bad('ab', 'critical'),
      150: bad('ab', 'critical'),
      151: bad('a'),
    },
    ['120 warning', '150 critical', '151 warning'],
  ],
  ['an error confirms no fault', { 100: unknown('CheckError'), 120: bad('a') }, []],
  ['one refusal is no news', { 100: unknown('Forbidden'), 120: good }, []],
  ['a changed check starts again', { 100: bad('a'), 120: { ...bad('a'), revision: '2' } }, []],
  ['a check may confirm itself', { 100: { ...bad('a'), confirmed: true } }, ['100 warning']],
])('%s', (_, looks, expected) => {
  expect(changes(looks)).toEqual(expected);
});

test('what an outage broke gets a minute to come back', () => {
  const looks = { 100: bad('a'), 120: bad('a'), 159: bad('a'), 160: bad('a') };
  expect(changes(looks, { readySince: 100 })).toEqual(['160 warning']);
  expect(changes(looks, { ready: 'False' })).toEqual([]);
});
