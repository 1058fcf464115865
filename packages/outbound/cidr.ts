import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

interface Range {
  address: Address;
  bits: number;
}

const IPV4_MAPPED_BITS = 96;

/**
 * Parses a range. A bare address is a range of one host, and an IPv4-mapped range is its IPv4
 * range.
 */
function parseRange(text: string): Range | undefined {
  const [, host = '', prefix] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  if (!isIP(host) || !ipaddr.isValid(host)) return undefined;
  const address = ipaddr.parse(host);
  const width = address.kind() === 'ipv4' ? 32 : 128;
  const bits = prefix === undefined ? width : Number(prefix);
  if (bits > width) return undefined;
  return address instanceof ipaddr.IPv6 && address.isIPv4MappedAddress() && bits >= IPV4_MAPPED_BITS
    ? { address: address.toIPv4Address(), bits: bits - IPV4_MAPPED_BITS }
    : { address, bits };
}

function contains(outer: Range | undefined, inner: Range | undefined): boolean {
  if (!outer || !inner || outer.address.kind() !== inner.address.kind()) return false;
  return outer.bits <= inner.bits && inner.address.match(outer.address, outer.bits);
}

/** Whether every address of `inner`, a range or an address, lies in `outer`. False if malformed. */
export function cidrContains(outer: string, inner: string): boolean {
  return contains(parseRange(outer), parseRange(inner));
}
