import { expect, test } from 'vitest';
import { currentVersion, upcast } from './upcast.ts';

const steps = {
  TokenRevoked: [({ name }) => ({ token: name }), (data) => ({ ...data, reason: 'unknown' })],
};
const revoked = (version, data) => ({ type: 'TokenRevoked', position: 7, version, data });
const current = revoked(3, { token: 'ci', reason: 'unknown' });

test.each([
  ['version 1 takes both steps', revoked(1, { name: 'ci' }), current],
  ['version 2 takes the last', revoked(2, { token: 'ci' }), current],
  ['the current version takes none', current, current],
  ['a later version stays as it is', revoked(4, { id: 1 }), revoked(4, { id: 1 })],
])('%s', (_, stored, read) => {
  expect(upcast(stored, steps)).toEqual(read);
});

test('events are written at the version that follows the last step', () => {
  expect(currentVersion('TokenRevoked', steps)).toBe(3);
  expect(currentVersion('TokenCreated', steps)).toBe(1);
});
