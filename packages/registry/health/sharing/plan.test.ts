import fc from 'fast-check';
import { expect, test } from 'vitest';
import { losesMany } from './locations.ts';
import { evenOut, placeLoose, surpluses } from './plan.ts';

const cluster = (id, more = {}) => ({
  id,
  prober: null,
  successor: null,
  badPath: null,
  revision: 0,
  connected: false,
  ...more,
});
const load = (id, clusters = 0, location = 'default') => ({ id, location, clusters, arriving: 0 });
const fleetOf = (size, more = {}) => Array.from({ length: size }, (_, id) => cluster(id, more));
const spareOf = (loads, connected) =>
  new Map(
    [...surpluses(loads)].map(([prober, count]) => [prober, fleetOf(count, { prober, connected })]),
  );

test('shares come out even, and no cluster moves between two probers that were even', () => {
  fc.assert(
    fc.property(fc.nat(3000), fc.integer({ min: 1, max: 12 }), (size, count) => {
      const loads = Array.from({ length: count }, (_, index) => load(`p${index}`));
      const spread = () =>
        Math.max(...loads.map((one) => one.clusters)) -
        Math.min(...loads.map((one) => one.clusters));
      expect(placeLoose(fleetOf(size), loads, new Set())).toHaveLength(size);
      expect(spread()).toBeLessThanOrEqual(1);

      loads.push(load('new'));
      const moves = evenOut(spareOf(loads, false), loads);
      expect(spread()).toBeLessThanOrEqual(1);
      expect(moves.map(({ prober }) => prober)).toEqual(
        Array(Math.floor(size / (count + 1))).fill('new'),
      );
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('connected clusters are handed over, a few hundred at a time', () => {
  const loads = [load('old', 10_000), load('new')];
  const moves = evenOut(spareOf(loads, true), loads);
  expect(moves).toHaveLength(400);
  expect(moves[0]).toMatchObject({ prober: 'old', successor: 'new' });
  expect(evenOut(spareOf(loads, true), loads)).toEqual([]);
});

const badPath = { prober: 'eu-1', location: 'eu' };
test.each([
  ['a dead owner', { prober: 'dead', connected: true }, { prober: 'eu-1', successor: null }],
  [
    'a dead owner and a successor',
    { prober: 'dead', successor: 'us' },
    { prober: 'us', successor: null },
  ],
  [
    'a leaving owner',
    { prober: 'leaving', connected: true },
    { prober: 'leaving', successor: 'eu-1' },
  ],
  [
    'a leaving owner with no connection',
    { prober: 'leaving' },
    { prober: 'eu-1', successor: null },
  ],
  ['a dead successor', { prober: 'us', successor: 'dead' }, { prober: 'us', successor: null }],
  ['a dead owner and a bad path', { prober: 'dead', badPath }, { prober: 'us', badPath }],
  [
    'the bad path of a dead prober',
    { prober: 'us', badPath: { prober: 'dead' } },
    { prober: 'us', badPath: null },
  ],
  [
    'the bad path of a replaced prober',
    { prober: 'us', badPath: { prober: 'dead', location: 'eu' } },
    { prober: 'us', badPath },
  ],
  ['a hand-over under way', { prober: 'leaving', successor: 'us', connected: true }, undefined],
])('a cluster with %s', (_, before, after) => {
  const loads = [load('eu-1', 0, 'eu'), load('eu-2', 1, 'eu'), load('us', 9, 'us')];
  expect(placeLoose([cluster(1, before)], loads, new Set(['leaving']))).toMatchObject(
    after ? [after] : [],
  );
});

test.each([
  [2, 2, false, false],
  [3, 30, false, true],
  [99, 1000, false, false],
  [50, 1000, true, true],
  [1, 3, true, false],
])('%i lost of %i, with failing %s, is many: %s', (lost, share, failing, many) => {
  expect(losesMany({ lost, share, failing })).toBe(many);
});
