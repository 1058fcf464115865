import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';
import { cidrContains } from './cidr.ts';

export interface AddressPolicy {
  /** The non-public ranges that may be dialled. */
  allowedCidrs: readonly string[];
  /** Rollcall's own database, queue and ports, which are never dialled for a tenant. */
  ownServices: readonly { host: string; port: number }[];
}

const LOOPBACK = ['127.0.0.0/8', '::1/128'];
const UNSPECIFIED = ['0.0.0.0/8', '::/128'];

export const PRIVATE_CIDRS: readonly string[] = [
  ...LOOPBACK,
  '10.0.0.0/8',
  '172.16.0.0/12',
  '192.168.0.0/16',
  '100.64.0.0/10',
  'fc00::/7',
];

/** For an address that no tenant has chosen. Reserved ones stay refused. */
export const ANY_ADDRESS: AddressPolicy = { allowedCidrs: ['0.0.0.0/0', '::/0'], ownServices: [] };

const ALWAYS_REFUSED = [
  ...UNSPECIFIED,
  // Link-local, multicast and broadcast
  '169.254.0.0/16',
  'fe80::/10',
  '224.0.0.0/4',
  'ff00::/8',
  '255.255.255.255',
  // Metadata services outside link-local: Alibaba, Azure, Oracle, AWS, Google
  '100.100.100.200',
  '168.63.129.16',
  '192.0.0.192',
  'fd00:ec2::/32',
  'fd20:ce::254',
];

/** IPv6 ranges that carry an IPv4 address, and the byte where it starts. */
const IPV4_CARRIERS = [
  { cidr: '::ffff:0:0/96', offset: 12 },
  { cidr: '::ffff:0:0:0/96', offset: 12 },
  { cidr: '::/96', offset: 12 },
  { cidr: '64:ff9b::/96', offset: 12 },
  { cidr: '64:ff9b:1::/96', offset: 12 },
  { cidr: '2002::/16', offset: 2 },
].map(({ cidr, offset }) => ({ range: ipaddr.IPv6.parseCIDR(cidr), offset }));

const REFUSALS = {
  reserved: 'is a link-local, metadata or reserved address, which is never dialled',
  own: "is one of Rollcall's own services, which are never dialled",
  private: 'is not a public address and lies in no range allowed to this org',
};

export type Refusal = keyof typeof REFUSALS;

export class AddressNotAllowed extends Error {
  override readonly name = 'AddressNotAllowed';

  /**
   * The message names the host as it was given, since the tenant must not learn what it resolves to
   * here.
   */
  constructor(host: string, refusal: Refusal = 'private') {
    super(
      `${host} ${REFUSALS[refusal]}. The address must be reachable from the registry; ` +
        'the operator allows private ranges with ROLLCALL_ALLOWED_CIDRS.',
    );
  }
}

const within = (cidrs: readonly string[], ip: string): boolean =>
  cidrs.some((cidr) => cidrContains(cidr, ip));

/** The address that packets sent to `ip` end up at, in one spelling. */
function destination(ip: string): string {
  const address = ipaddr.parse(ip.replace(/%.*/, ''));
  if (address instanceof ipaddr.IPv4 || within(['::/127'], address.toString())) {
    return address.toString();
  }
  const carrier = IPV4_CARRIERS.find(({ range }) => address.match(range));
  if (!carrier) return address.toString();
  return address
    .toByteArray()
    .slice(carrier.offset, carrier.offset + 4)
    .join('.');
}

function isPublic(ip: string): boolean {
  return ipaddr.parse(ip).range() === 'unicast' && within(['0.0.0.0/0', '2000::/3'], ip);
}

function isLocal(ip: string): boolean {
  if (within(LOOPBACK, ip)) return true;
  const interfaces = Object.values(networkInterfaces()).flat();
  return interfaces.some((entry) => entry && destination(entry.address) === ip);
}

function reaches(ip: string, service: string): boolean {
  return ip === service || (within([...UNSPECIFIED, ...LOOPBACK], service) && isLocal(ip));
}

/** Why `ip` may not be dialled, given the addresses of Rollcall's own services on that port. */
export function refusalOf(
  ip: string,
  allowedCidrs: readonly string[],
  ownAddresses: readonly string[],
): Refusal | undefined {
  const target = destination(ip);
  if (within(ALWAYS_REFUSED, target)) return 'reserved';
  if (!isPublic(target) && !within(allowedCidrs, target)) return 'private';
  return ownAddresses.some((own) => reaches(target, destination(own))) ? 'own' : undefined;
}
