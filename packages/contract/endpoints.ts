import ipaddr from 'ipaddr.js';

export interface ServerEndpoint {
  clientCIDR: string;
  serverAddress: string;
}

/** The length of a range's prefix if it holds the address, else -1. */
function matchLength(cidr: string, ip: string): number {
  if (!ipaddr.isValid(ip)) return -1;
  // Kubernetes' own samples write "anyone" like this.
  if (cidr === '0.0.0.0') return 0;
  const client = ipaddr.process(ip);
  const range = cidr.includes('/') ? cidr : `${cidr}/${cidr.includes(':') ? 128 : 32}`;
  if (!ipaddr.isValidCIDR(range)) return -1;
  const [address, bits] = ipaddr.parseCIDR(range);
  return address.kind() === client.kind() && client.match(address, bits) ? bits : -1;
}

/** The address whose clientCIDR is the longest match for a client; the first of equals. */
export function chooseEndpoint(endpoints: ServerEndpoint[], clientIp: string): string | undefined {
  const scores = endpoints.map(({ clientCIDR }) => matchLength(clientCIDR, clientIp));
  return endpoints[scores.indexOf(Math.max(0, ...scores))]?.serverAddress;
}

/** A machine's addresses, given its network interfaces, with loopback last. */
export const addressesOf = (
  interfaces: Record<string, { address: string; internal: boolean }[] | undefined>,
): string[] =>
  Object.values(interfaces)
    .flatMap((entries) => entries ?? [])
    .sort((one, other) => Number(one.internal) - Number(other.internal))
    .map(({ address }) => address);
