import http from 'node:http';
import https from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** From the API's root, with its query. */
  path: string;
  /** JSON. */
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

export const hasCode = (error: unknown, code: number): boolean =>
  error instanceof ApiError && error.code === code;

/**
 * client-node signs each request. Its own API classes are passed by: they open a new TLS connection
 * for each call, and drop the fields that their models do not know.
 */
export function senderOf(client: ClusterClient): Send {
  if (typeof client === 'function') return client;
  return async ({ method, path, body, signal }) => {
    const cluster = client.getCurrentCluster();
    if (!cluster) throw new Error('The configuration has no current cluster. Set its context.');
    const headers = {
      accept: 'application/json',
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(body ?? ''),
    };
    const options: https.RequestOptions = { method, headers, signal };
    await client.applyToHTTPSOptions(options);
    if (!cluster.proxyUrl) delete options.agent;
    const url = cluster.server.replace(/\/$/, '') + path;
    return new Promise((resolve, reject) => {
      (url.startsWith('http:') ? http : https)
        .request(url, options, (reply) => resolve({ status: reply.statusCode ?? 0, body: reply }))
        .on('error', reject)
        .end(body);
    });
  };
}
