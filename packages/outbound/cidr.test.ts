import { expect, test } from 'vitest';
import { cidrContains } from './cidr.ts';

test.each([
  ['10.0.0.0/8', '10.1.0.0/16', true],
  ['10.0.0.0/8', '10.0.0.0/8', true],
  ['10.0.0.0/8', '10.0.0.0/7', false],
  ['10.0.0.0/8', '11.0.0.1', false],
  ['10.0.0.1', '10.0.0.1/32', true],
  ['10.0.0.0/8', '::ffff:10.1.0.0/112', true],
  ['fc00::/7', 'fd12::/64', true],
  ['::/0', '10.0.0.1', false],
  ['0.0.0.0', '10.0.0.1', false],
  ['10.0.0.0/33', '10.0.0.1', false],
  ['10/8', '0.0.0.10', false],
  ['10.0.0.0/', '10.0.0.1', false],
])('%s contains %s: %s', (outer, inner, expected) => {
  expect(cidrContains(outer, inner)).toBe(expected);
});
