import type { RequestOptions } from 'node:https';
import { isDeepStrictEqual } from 'node:util';
import type { KubeConfig } from '@kubernetes/client-node';
import { Agent, ProxyAgent, type Dispatcher } from 'undici';

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** The path from the API's root, with its query. */
  path: string;
  /** The body, as JSON text. */
  body?: string;
  signal: AbortSignal;
}

export interface Reply {
  status: number;
  body: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export type Send = (request: Request) => Promise<Reply>;

/** client-node's configuration of a cluster, or a function that sends requests to one. */
export type ClusterClient = KubeConfig | Send;

/** A cluster's refusal. */
export class ApiError extends Error {
  override name = 'ApiError';
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

/** A cluster has no such type of object. */
export class NotServed extends Error {}

export const hasCode = (error: unknown, code: number): boolean =>
  error instanceof ApiError && error.code === code;

function dispatcherFor(
  { ca, cert, key, servername, rejectUnauthorized }: RequestOptions,
  proxyUrl?: string,
): Dispatcher {
  const tls = { ca, cert, key, servername, rejectUnauthorized };
  // Each request has its own deadline.
  const common = { headersTimeout: 0, bodyTimeout: 0 };
  return proxyUrl
    ? new ProxyAgent({ ...common, uri: proxyUrl, requestTls: tls })
    : new Agent({ ...common, connect: tls });
}

/**
 * Returns a function that sends requests to a cluster. client-node only authenticates them: its API
 * classes open a new TLS connection for each call, and drop the fields that their models do not
 * know.
 *
 * @example
 * const { status } = await senderOf(config)({ method: 'GET', path: '/version', signal });
 * @throws from the returned function, if the configuration has no current cluster or no reply
 * arrives
 */
export function senderOf(client: ClusterClient): Send {
  if (typeof client === 'function') return client;
  let kept: { trust: unknown[]; dispatcher: Dispatcher } | undefined;
  return async ({ method, path, body, signal }) => {
    const cluster = client.getCurrentCluster();
    if (!cluster) throw new Error('The configuration has no current cluster. Set its context.');
    const headers: Record<string, string> = {
      accept: 'application/json',
      'content-type': 'application/json',
    };
    const options: RequestOptions = { headers };
    await client.applyToHTTPSOptions(options);
    Object.assign(headers, options.headers);
    // A plugin or a file may give a new certificate at any time.
    const trust = [options.ca, options.cert];
    if (!kept || !isDeepStrictEqual(kept.trust, trust)) {
      kept = { trust, dispatcher: dispatcherFor(options, cluster.proxyUrl) };
    }
    const { origin, pathname } = new URL(cluster.server);
    const reply = await kept.dispatcher.request({
      origin,
      path: pathname.replace(/\/$/, '') + path,
      method,
      headers,
      body,
      signal,
    });
    return { status: reply.statusCode, body: reply.body };
  };
}
