import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { type Duplex, Readable } from 'node:stream';
import { Dispatcher } from 'undici';
import { failureOfError, SecretMask, secretToMask } from '#kube';
import type { PooledClient } from '#registry/connect';
import { splice } from '#tunnel';
import { sendStatus } from '../kubernetes/status.ts';
import { headersForCaller, headersForCluster, locationForCaller } from './headers.ts';

const MAX_EDITED_BYTES = 4 * 2 ** 20;
const SAFE_METHODS = ['GET', 'HEAD', 'OPTIONS'];

/** One request to pass on, and its reply. */
export interface Exchange {
  client: PooledClient;
  /** The path at which the caller finds the cluster. */
  prefix: string;
  /** The path and the query for the cluster, as they came. */
  target: string;
  request: IncomingMessage;
  response: ServerResponse;
  upgrade: boolean;
  /** What the cluster is to call the request in its audit log. */
  auditId: string;
  /** The request's body, read already, if it changes nothing and so may be sent twice. */
  safeBody?: Buffer;
  /** If given, a successful reply is asked for in JSON, read whole, and replaced by this. */
  edit?: (json: string) => Promise<string>;
}

/** Passes a cluster's reply to the caller, no faster than the caller reads. */
class Relay implements Dispatcher.DispatchHandler {
  readonly #exchange: Exchange;
  readonly #options: Dispatcher.DispatchOptions;
  #mayRetry: boolean;
  #dispatcher: Dispatcher;
  #mask: SecretMask | undefined;
  #flush: NodeJS.Immediate | undefined;
  /** A reply that is being read for `edit`. */
  #buffered:
    { status: number; headers: IncomingHttpHeaders; chunks: Buffer[]; bytes: number } | undefined;

  constructor(exchange: Exchange, options: Dispatcher.DispatchOptions) {
    const { pool } = exchange.client;
    this.#exchange = exchange;
    this.#options = options;
    this.#mayRetry =
      exchange.safeBody !== undefined ||
      (SAFE_METHODS.includes(options.method) && !options.body && !options.upgrade);
    this.#dispatcher = this.#mayRetry ? pool.kept : pool.fresh;
  }

  send(): void {
    this.#dispatcher.dispatch(this.#options, this);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    const { response } = this.#exchange;
    const abort = (): void => controller.abort(new Error('The caller has left.'));
    if (response.destroyed) return abort();
    response.on('drain', () => controller.resume());
    response.on('close', () => response.writableEnded || abort());
  }

  onResponseStart(
    _: Dispatcher.DispatchController,
    status: number,
    headers: IncomingHttpHeaders,
  ): void {
    const { client, response, edit } = this.#exchange;
    if (status < 200) return;
    if (status === 401) {
      client.refused();
      // A forwarded 401 would make the caller suspect their own token, which is valid.
      return sendStatus(
        response,
        502,
        client.connection.agent
          ? "The cluster refused its agent's credential. Check the agent's service account or kubeconfig."
          : "The cluster refused Rollcall's credential. Rotate it.",
      );
    }
    if (edit && status < 300) {
      this.#buffered = { status, headers, chunks: [], bytes: 0 };
      return;
    }
    this.#mask = this.#writeHead(status, headers);
    // A watch may have nothing to say for minutes, and its caller waits for the headers.
    this.#batchWrites();
    response.flushHeaders();
  }

  /** Writes the status and the headers, and returns the mask for the body. */
  #writeHead(status: number, headers: IncomingHttpHeaders): SecretMask {
    const { client, response, prefix, target } = this.#exchange;
    const secret = secretToMask(client.connection.token, status);
    const passed = headersForCaller(headers, secret);
    if (passed.location !== undefined) {
      const location = locationForCaller(String(passed.location), client.pool, target, prefix);
      if (location) passed.location = location;
      else delete passed.location;
    }
    response.writeHead(status, passed);
    return new SecretMask(secret);
  }

  /**
   * Corks the socket, so that all that arrives in one turn of the event loop goes out in one write.
   */
  #batchWrites(): void {
    if (this.#flush) return;
    const { socket } = this.#exchange.response;
    socket?.cork();
    this.#flush = setImmediate(() => {
      this.#flush = undefined;
      socket?.uncork();
    });
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (this.#mask) {
      this.#batchWrites();
      if (!this.#exchange.response.write(this.#mask.push(chunk))) controller.pause();
    } else if (this.#buffered) {
      this.#buffered.chunks.push(chunk);
      this.#buffered.bytes += chunk.length;
      if (this.#buffered.bytes > MAX_EDITED_BYTES)
        controller.abort(new RangeError('The reply is too large.'));
    }
  }

  onResponseEnd(): void {
    const { response, edit } = this.#exchange;
    if (this.#mask) response.end(this.#mask.end());
    if (!this.#buffered || !edit) return;
    const { status, headers, chunks } = this.#buffered;
    edit(Buffer.concat(chunks).toString())
      .then((json) => {
        const body = Buffer.from(json);
        const mask = this.#writeHead(status, { ...headers, 'content-length': `${body.length}` });
        response.end(Buffer.concat([mask.push(body), mask.end()]));
      })
      .catch((error: unknown) => this.#fail(error));
  }

  onResponseError(_: Dispatcher.DispatchController, error: Error): void {
    const { client, response } = this.#exchange;
    const { reason } = failureOfError(error, client.connection);
    if (reason !== 'ConnectionReset' || response.headersSent) return this.#fail(error);
    client.pool.onReset(this.#dispatcher);
    if (!this.#mayRetry || response.destroyed) return this.#fail(error);
    this.#mayRetry = false;
    this.#buffered = undefined;
    this.#dispatcher = client.pool.kept;
    this.send();
  }

  #fail(error: unknown): void {
    const { client, response } = this.#exchange;
    const { reason, message } = failureOfError(error, client.connection);
    sendStatus(response, 502, `The cluster cannot be reached (${reason}): ${message}`);
  }

  onRequestUpgrade(
    _: Dispatcher.DispatchController,
    _status: number,
    headers: IncomingHttpHeaders,
    cluster: Duplex,
  ): void {
    const { client, request, response } = this.#exchange;
    const { socket: caller } = response;
    if (!caller || caller.destroyed) return void cluster.destroy();
    const { location, ...passed } = headersForCaller(headers, client.connection.token);
    response
      .writeHead(101, { ...passed, connection: 'Upgrade', upgrade: request.headers.upgrade })
      .flushHeaders();
    splice(caller, cluster);
  }
}

/** Sends a request on under the cluster's credential. A safe one is tried again after a reset. */
export function relay(exchange: Exchange): void {
  const { client, target, request, upgrade, auditId, safeBody, edit } = exchange;
  const { method = 'GET', headers } = request;
  const hasBody =
    !upgrade && Boolean(headers['transfer-encoding'] ?? Number(headers['content-length']));
  const sent = Object.assign(headersForCluster(headers), client.headers, { 'audit-id': auditId });
  if (!hasBody) delete sent['content-length'];
  if (edit) sent.accept = 'application/json';
  new Relay(exchange, {
    method,
    path: client.pool.basePath + target,
    headers: sent,
    // Wrapped, so that a failed dial does not destroy the socket that its error is to go out on.
    body:
      safeBody ?? (hasBody ? Readable.from(request.iterator({ destroyOnReturn: false })) : null),
    upgrade: upgrade ? headers.upgrade : null,
  }).send();
}
