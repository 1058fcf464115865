export {
  AddressNotAllowed,
  ANY_ADDRESS,
  PRIVATE_CIDRS,
  refusalOf,
  type AddressPolicy,
} from './address-policy.ts';
export { cidrContains } from './cidr.ts';
export { createConnector, openSocket, type RouteOptions } from './connector.ts';
export type { EgressProxy } from './egress.ts';
export { environmentProxy } from './environment-proxy.ts';
export { HandshakeFailed, proxySocketOf } from './handshake.ts';
export { ProxyRefused } from './tunnel.ts';
export { allowedAddresses, endpointOf } from './dial.ts';
export { retryAfterMs } from './retry-after.ts';
