import { expect, test } from 'vitest';
import { PRIVATE_CIDRS, refusalOf } from './address-policy.ts';

const EVERYTHING = ['0.0.0.0/0', '::/0'];

test.each(['8.8.8.8', '2606:4700::1111', '::ffff:8.8.8.8', '64:ff9b::808:808'])(
  'the public address %s needs no grant',
  (ip) => expect(refusalOf(ip, [], [])).toBeUndefined(),
);

test.each([
  ...['127.0.0.1', '::1', '10.1.2.3', '172.31.0.1', '192.168.1.1', '100.64.0.1', 'fd12::1'],
  ...['::ffff:10.0.0.1', '::ffff:7f00:1', '::a00:1', '64:ff9b::a00:1', '2002:a00:1::'],
])('the private address %s needs a grant', (ip) => {
  expect(refusalOf(ip, [], [])).toBe('private');
  expect(refusalOf(ip, ['10.200.0.0/16'], [])).toBe('private');
  expect(refusalOf(ip, PRIVATE_CIDRS, [])).toBeUndefined();
});

test.each(['198.18.0.1', '240.0.0.1', '2001:db8::1', '2001::1', 'fec0::1', '4000::1'])(
  'the special address %s is neither public nor among the private ranges',
  (ip) => expect(refusalOf(ip, PRIVATE_CIDRS, [])).toBe('private'),
);

test.each([
  ...['169.254.169.254', '::ffff:169.254.169.254', '64:ff9b::a9fe:a9fe', '2002:a9fe:a9fe::'],
  ...['fe80::1', 'fe80::1%eth0', 'fd00:ec2::254', '100.100.100.200', '168.63.129.16'],
  ...['0.0.0.0', '0.1.2.3', '::', '::ffff:0.0.0.0', '224.0.0.1', 'ff02::1', '255.255.255.255'],
])('%s is refused whatever is granted', (ip) => {
  expect(refusalOf(ip, EVERYTHING, [])).toBe('reserved');
});

test.each([
  ['10.0.0.5', '10.0.0.5', 'own'],
  ['::ffff:10.0.0.5', '10.0.0.5', 'own'],
  ['10.0.0.6', '10.0.0.5', undefined],
  ['127.0.0.2', '127.0.0.1', 'own'],
  ['::1', '0.0.0.0', 'own'],
  ['127.0.0.1', '::', 'own'],
  ['8.8.8.8', '0.0.0.0', undefined],
])('dialling %s with an own service on %s gives %s', (ip, own, expected) => {
  expect(refusalOf(ip, EVERYTHING, [own])).toBe(expected);
});
