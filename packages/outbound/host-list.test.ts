import { expect, test } from 'vitest';
import { isListed } from './host-list.ts';

test.each([
  ['*', 'a.test', true],
  ['a.test', 'a.test', true],
  ['A.test', 'b.a.test', true],
  ['a.test', 'ba.test', false],
  ['a.test', 'a.test.other', false],
  ['.a.test', 'a.test', false],
  ['*.a.test', 'b.a.test', true],
  ['a.test:443', 'a.test', true],
  ['a.test:6443', 'a.test', false],
  ['10.0.0.0/8', '10.1.2.3', true],
  ['10.0.0.0/8', 'a.test', false],
  ['10.1.2.3:443', '10.1.2.3', true],
  ['2.3', '10.1.2.3', false],
  ['fd00::1', 'fd00::1', true],
  ['fd00::1:443', 'fd00::1', false],
  ['[fd00::1]:443', 'fd00::1', true],
  ['', 'a.test.', false],
])('the entry %j and the host %s on port 443: %s', (entry, host, listed) => {
  expect(isListed([entry], { host, port: 443 })).toBe(listed);
});
