import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { type Duplex, pipeline, Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { failureOfError, SecretMask } from '#kube';
import type { Line } from '#registry/gateway';
import { sendStatus } from '../kubernetes/status.ts';
import { headersForCaller, headersForCluster } from './headers.ts';

/** A shorter token could stand in a cluster's ordinary data by chance. It is masked in errors only. */
const LEAST_DISTINCT_TOKEN = 16;

/** Passes a cluster's reply to the caller, no faster than the caller reads. */
class Relay implements Dispatcher.DispatchHandler {
  readonly #line: Line;
  readonly #response: ServerResponse;
  #mask: SecretMask | undefined;
  #flush: NodeJS.Immediate | undefined;

  constructor(line: Line, response: ServerResponse) {
    this.#line = line;
    this.#response = response;
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    const response = this.#response;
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
    if (status < 200) return;
    if (status === 401) {
      this.#line.refused();
      // Passed on as it is, it would send the caller to check a token that is sound.
      return sendStatus(
        this.#response,
        502,
        "The cluster refused Rollcall's credential. Rotate it.",
      );
    }
    const { token = '' } = this.#line.connection;
    const secret = status >= 400 || token.length >= LEAST_DISTINCT_TOKEN ? token : undefined;
    this.#mask = new SecretMask(secret);
    this.#response.writeHead(status, headersForCaller(headers, secret));
    // A watch may have nothing to say for minutes, and its caller waits for the headers.
    this.#gather();
    this.#response.flushHeaders();
  }

  /** All that arrives in one turn of the event loop goes out in one write. */
  #gather(): void {
    if (this.#flush) return;
    const { socket } = this.#response;
    socket?.cork();
    this.#flush = setImmediate(() => {
      this.#flush = undefined;
      socket?.uncork();
    });
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#gather();
    if (this.#mask && !this.#response.write(this.#mask.push(chunk))) controller.pause();
  }

  onResponseEnd(): void {
    if (this.#mask) this.#response.end(this.#mask.end());
  }

  onResponseError(_: Dispatcher.DispatchController, error: Error): void {
    const { reason, message } = failureOfError(error, this.#line.connection);
    sendStatus(this.#response, 502, `The cluster cannot be reached (${reason}): ${message}`);
  }

  onRequestUpgrade(
    _: Dispatcher.DispatchController,
    _status: number,
    headers: IncomingHttpHeaders,
    cluster: Duplex,
  ): void {
    const { socket: caller, req: request } = this.#response;
    if (!caller || caller.destroyed) return void cluster.destroy();
    const passed = headersForCaller(headers, this.#line.connection.token);
    this.#response
      .writeHead(101, { ...passed, connection: 'Upgrade', upgrade: request.headers.upgrade })
      .flushHeaders();
    pipeline(caller, cluster, caller, () => {
      caller.destroy();
      cluster.destroy();
    });
  }
}

/** Sends a request on under the cluster's credential. `target` is its path and query there. */
export function relay(
  line: Line,
  target: string,
  request: IncomingMessage,
  response: ServerResponse,
  upgrade: boolean,
): void {
  const { method = 'GET', headers } = request;
  const hasBody =
    !upgrade && Boolean(headers['transfer-encoding'] ?? Number(headers['content-length']));
  const sent = Object.assign(headersForCluster(headers), line.headers);
  if (!hasBody) delete sent['content-length'];
  line.dispatcher.dispatch(
    {
      method,
      path: line.basePath + target,
      headers: sent,
      // Wrapped, so that a failed dial does not destroy the socket that its error is to go out on.
      body: hasBody ? Readable.from(request.iterator({ destroyOnReturn: false })) : null,
      upgrade: upgrade ? headers.upgrade : null,
    },
    new Relay(line, response),
  );
}
