import type { Socket } from 'node:net';
import type { buildConnector } from 'undici';
import type { AddressPolicy } from './address-policy.ts';
import { dial, type DialControl, type Endpoint, endpointOf } from './dial.ts';
import { type EgressProxy, tunnelViaEgress } from './egress.ts';
import { handshake, type TlsOptions } from './handshake.ts';
import { isListed } from './host-list.ts';
import { tunnel } from './tunnel.ts';

export interface RouteOptions extends TlsOptions {
  /** Sent as SNI and checked against the certificate, in place of the URL's host. */
  servername?: string;
  /** An http, https or socks5 URL, with a user and password if the proxy needs them. */
  proxyUrl?: string;
  /** The operator's proxy, for a route that has no `proxyUrl`. */
  egress?: EgressProxy;
}

export interface ConnectorOptions extends RouteOptions {
  /** Ends the dials in progress with its reason. Finished connections are left alone. */
  signal?: AbortSignal;
  /**
   * The time limit of each dial, from DNS to the end of the handshake. 30 s by default; 0 for none.
   */
  timeoutMs?: number;
}

const DEFAULT_TIMEOUT_MS = 30_000;

function openTransport(
  policy: AddressPolicy,
  options: RouteOptions,
  target: Endpoint,
  control: DialControl,
): Promise<Socket> {
  const { proxyUrl, egress } = options;
  if (proxyUrl) return tunnel(policy, new URL(proxyUrl), target, options, control);
  if (egress && !isListed(egress.bypass, target))
    return tunnelViaEgress(policy, egress, target, control);
  return dial(policy, target, control);
}

/**
 * Opens one connection to the origin of `url`: DNS, TCP, the proxy's tunnel and TLS. Pass the same
 * `options` object for each connection to one server, which saves parsing its certificates again.
 * @throws the reason of an aborted signal, or EAI_AGAIN if DNS had not answered by then
 */
export async function openSocket(
  policy: AddressPolicy,
  options: RouteOptions,
  url: { protocol: string; hostname: string; port: string },
  control: DialControl,
): Promise<Socket> {
  const target = endpointOf(url);
  try {
    // TCP comes first: a TLS context costs milliseconds, which a dead server should not.
    const socket = await openTransport(policy, options, target, control);
    if (url.protocol !== 'https:') return socket;
    return await handshake(socket, options.servername ?? target.host, options, control.signal);
  } catch (error) {
    const inDns = error instanceof Error && 'code' in error && error.code === 'EAI_AGAIN';
    if (!inDns) control.signal.throwIfAborted();
    throw error;
  }
}

async function openWithTimeout(
  policy: AddressPolicy,
  options: ConnectorOptions,
  target: buildConnector.Options,
): Promise<Socket> {
  const { signal, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  signal?.throwIfAborted();
  const dialling = new AbortController();
  const abort = () => dialling.abort(signal?.reason);
  const expire = () => {
    const error = new Error(`No connection to ${target.hostname} within ${timeoutMs} ms`);
    dialling.abort(Object.assign(error, { code: 'ETIMEDOUT' }));
  };
  const timer = timeoutMs > 0 ? setTimeout(expire, timeoutMs) : undefined;
  signal?.addEventListener('abort', abort);
  try {
    return await openSocket(policy, options, target, { signal: dialling.signal });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}

/**
 * The `connect` option for any undici dispatcher that reaches an address of a tenant's choosing.
 * A dial that is ended while it still waits for DNS fails with EAI_AGAIN.
 */
export function createConnector(
  policy: AddressPolicy,
  options: ConnectorOptions = {},
): buildConnector.connector {
  return (target, callback) => {
    openWithTimeout(policy, options, target).then(
      (socket) => callback(null, socket),
      (error: unknown) => callback(error instanceof Error ? error : new Error(String(error)), null),
    );
  };
}
