export { AddressNotAllowed, PRIVATE_CIDRS, type AddressPolicy } from './address-policy.ts';
export { cidrContains } from './cidr.ts';
export { createConnector, type ConnectorOptions } from './connector.ts';
export { HandshakeFailed, proxySocketOf } from './handshake.ts';
export { ProxyRefused } from './tunnel.ts';
export { allowedAddresses, endpointOf } from './dial.ts';
