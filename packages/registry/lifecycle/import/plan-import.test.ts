import { expect, test } from 'vitest';
import { planImport } from './plan-import.ts';

const entry = (object, name, server, created = 0) => ({
  entry: { object, uid: object, created },
  name,
  ...(server ? { server, body: {} } : { problem: 'Broken' }),
});
const cluster = (name, endpoint, source = 'argo') => [
  name,
  { name, endpoint, source, registered: new Date(10).toISOString() },
];

function plan(candidates, clusters, { complete = true, holders = {} } = {}) {
  const { wanted, leftOut, missing } = planImport(candidates, {
    source: 'argo',
    fleet: new Map(clusters),
    complete,
    holders: new Map(Object.entries(holders)),
  });
  return [
    ...wanted.map((one) => `${one.entry.object} wanted`),
    ...leftOut.map((one) => `${one.entry.object} ${one.state}`),
    ...missing.map((name) => `${name} missing`),
  ];
}

test('given two entries for one new name, then the oldest that is whole gets it', () => {
  const candidates = [
    entry('new', 'x', 'c', 3),
    entry('old', 'x', 'b', 2),
    entry('broken', 'x', null, 1),
  ];
  expect(plan(candidates, [])).toEqual(['old wanted', 'broken failed', 'new failed']);
});

test('given an imported cluster, when an older entry takes its name, then the cluster keeps its own', () => {
  const candidates = [entry('old', 'x', 'b', 1), entry('own', 'x', 'a', 2)];
  expect(plan(candidates, [cluster('x', 'a')])).toEqual(['own wanted', 'old failed']);
});

test('given an imported cluster, when its entry breaks, then it is neither removed nor handed on', () => {
  const candidates = [entry('own', 'x', null, 2), entry('rival', 'x', 'b', 1)];
  for (const holders of [{}, { x: 'own' }])
    expect(plan(candidates, [cluster('x', 'a')], { holders }).sort()).toEqual([
      'own failed',
      'rival failed',
    ]);
});

test('given an entry that replaces another, when its server differs, then the old cluster goes first', () => {
  expect(plan([entry('next', 'x', 'b', 20)], [cluster('x', 'a')])).toEqual([
    'next waiting',
    'x missing',
  ]);
});

test("given a partial list, or another owner's cluster, then nothing is missing", () => {
  expect(plan([], [cluster('x', 'a')], { complete: false })).toEqual([]);
  expect(plan([], [cluster('x', 'a', null), cluster('y', 'b', 'capi')])).toEqual([]);
});
