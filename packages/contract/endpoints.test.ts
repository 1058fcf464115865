import { expect, test } from 'vitest';
import { chooseEndpoint } from './endpoints.ts';

test.each([
  ['10.1.2.3', '10.1.2.3'],
  ['10.1.2.4', '10.1.0.0/16'],
  ['::ffff:10.2.0.1', '10.0.0.0/8'],
  ['fd00::1', 'fd00::/8'],
  ['192.168.0.1', '0.0.0.0'],
  ['2001:db8::1', '0.0.0.0'],
  ['nonsense', undefined],
])('the longest match for %s is %s, in any order', (ip, expected) => {
  const cidrs = ['0.0.0.0', '10.0.0.0/8', '10.1.2.3', '10.1.0.0/16', 'fd00::/8'];
  const endpoints = cidrs.map((cidr) => ({ clientCIDR: cidr, serverAddress: cidr }));
  expect(chooseEndpoint(endpoints, ip)).toBe(expected);
  expect(chooseEndpoint(endpoints.toReversed(), ip)).toBe(expected);
});
