import type { Socket } from 'node:net';
import { Client, type Dispatcher } from 'undici';
import { createConnector, type AddressPolicy } from '#outbound';
import { basePathOf, type Connection, connectorOptionsOf } from './connection.ts';
import { FailureError } from './outcome.ts';

export interface ClusterRequest {
  /** From the API's root, with its query. */
  path: string;
  /** JSON to POST. Without it the request is a GET. */
  body?: string;
  maxBytes: number;
  /** Sees the reply's raw headers, while the socket that brought them is still open. */
  inspect?: (headers: Buffer[], socket: Socket | undefined) => void;
}

export interface Reply {
  status: number;
  body: string;
}

const HOUR_MS = 3_600_000;

/** Uses the callbacks that undici calls directly; the newer ones parse headers that go unread. */
class ReplyReader implements Dispatcher.DispatchHandler {
  readonly #maxBytes: number;
  readonly #resolve: (reply: Reply) => void;
  readonly onError: (error: Error) => void;
  readonly #chunks: Buffer[] = [];
  #bytes = 0;
  #status = 0;
  inspect: ((headers: Buffer[]) => void) | undefined;

  constructor(maxBytes: number, resolve: (reply: Reply) => void, reject: (error: Error) => void) {
    this.#maxBytes = maxBytes;
    this.#resolve = resolve;
    this.onError = reject;
  }

  onConnect(): void {}

  onHeaders(status: number, headers: Buffer[]): boolean {
    this.inspect?.(headers);
    this.#status = status;
    return true;
  }

  onData(chunk: Buffer): boolean {
    this.#bytes += chunk.length;
    if (this.#bytes > this.#maxBytes) {
      const message = `The answer is larger than ${this.#maxBytes / 1024} KiB`;
      throw new FailureError({ reason: 'UnexpectedResponse', message });
    }
    this.#chunks.push(chunk);
    return true;
  }

  onComplete(): void {
    this.#resolve({ status: this.#status, body: Buffer.concat(this.#chunks).toString() });
  }
}

/** A connection to one cluster, dialled by its first request. */
export class Channel {
  readonly #client: Client;
  readonly #basePath: string;
  readonly #headers: string[];
  readonly #dialling = new AbortController();
  // Jittered, so that a fleet that connected together does not reconnect together.
  readonly #retireAt = performance.now() + HOUR_MS * (0.75 + Math.random() / 2);
  #socket: Socket | undefined;
  #connecting = false;

  constructor(connection: Connection, policy: AddressPolicy) {
    this.#basePath = basePathOf(connection);
    this.#headers = ['user-agent', 'rollcall', 'accept', 'application/json, */*'];
    if (connection.token) this.#headers.push('authorization', `Bearer ${connection.token}`);
    this.#client = new Client(new URL(connection.server).origin, {
      // API servers send no keep-alive hint, and the caller's deadline covers the whole exchange.
      keepAliveTimeout: 2 * HOUR_MS,
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: (target, callback) => {
        this.#connecting = true;
        createConnector(policy, {
          ...connectorOptionsOf(connection),
          signal: this.#dialling.signal,
          timeoutMs: 0,
        })(target, (...result) => {
          const [, socket] = result;
          this.#connecting = false;
          this.#socket = socket ?? undefined;
          callback(...result);
        });
      },
    });
  }

  /** Connected, and not yet due to be replaced. */
  get warm(): boolean {
    return this.#socket?.destroyed === false && performance.now() < this.#retireAt;
  }

  send({ path, body, maxBytes, inspect }: ClusterRequest): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const reader = new ReplyReader(maxBytes, resolve, reject);
      if (inspect) reader.inspect = (headers) => inspect(headers, this.#socket);
      this.#client.dispatch(
        {
          method: body ? 'POST' : 'GET',
          path: this.#basePath + path,
          headers: body ? [...this.#headers, 'content-type', 'application/json'] : this.#headers,
          body,
        },
        reader,
      );
    });
  }

  /** Fails what is in flight with `error`, unless a dial in progress has a truer cause to give. */
  destroy(error: Error): void {
    const destroyClient = () => this.#client.destroy(error, () => {});
    this.#dialling.abort(error);
    if (this.#connecting) setImmediate(destroyClient);
    else destroyClient();
  }
}
