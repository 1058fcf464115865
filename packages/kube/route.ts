import type { RouteOptions } from '#outbound';
import type { Connection } from './connection.ts';

const decode = (data: string | undefined) => (data ? Buffer.from(data, 'base64') : undefined);

export const connectorOptionsOf = (connection: Connection): RouteOptions => ({
  ca: decode(connection.caData),
  cert: decode(connection.certData),
  key: decode(connection.keyData),
  insecure: connection.insecure,
  servername: connection.tlsServerName,
  proxyUrl: connection.proxyUrl,
});

/** The path below which the server has its API, as behind Rancher. Usually empty. */
export const basePathOf = ({ server }: Connection): string =>
  new URL(server).pathname.replace(/\/$/, '');

/** What Kubernetes accepts of a request's headers. A reply's may be as large. */
export const MAX_HEADER_BYTES = 2 ** 20;

/**
 * The path and query, from the API's root, to which a Location in the answer to `target` leads.
 * Undefined if it leads to another host.
 */
export function locationWithin(
  { server, basePath }: { server: URL; basePath: string },
  target: string,
  location: string,
): string | undefined {
  const url = URL.parse(location, server.origin + basePath + target);
  if (url?.host !== server.host) return undefined;
  const { pathname, search, hash } = url;
  // An API server behind Rancher does not know its base path, and leaves it out.
  const path = `${pathname}/`.startsWith(`${basePath}/`)
    ? pathname.slice(basePath.length)
    : pathname;
  return path + search + hash;
}
