import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { Client, type Dispatcher } from 'undici';
import type { Connection } from './connection.ts';
import { FailureError } from './outcome.ts';
import { basePathOf } from './route.ts';

export interface ClusterRequest {
  /** From the API's root, with its query. */
  path: string;
  /** JSON to POST. Without it the request is a GET. */
  body?: string;
  maxBytes: number;
  /** The media types to ask for, in place of JSON. */
  accept?: string;
  /** Sees the reply's raw headers, while the socket that brought them is still open. */
  inspect?: (headers: Buffer[], socket: Duplex) => void;
}

export class Reply {
  readonly status: number;
  /** The body as it arrived. */
  readonly chunks: Buffer[];
  /** The Retry-After header of a 429. */
  readonly retryAfter: string | undefined;
  #body: string | undefined;

  constructor(status: number, chunks: Buffer[], retryAfter?: string) {
    this.status = status;
    this.chunks = chunks;
    this.retryAfter = retryAfter;
  }

  get body(): string {
    return (this.#body ??= Buffer.concat(this.chunks).toString());
  }
}

const HOUR_MS = 3_600_000;
const ANY_JSON = 'application/json, */*';

/** A header's value, from undici's list of names and values. `name` is in lower case. */
export function headerIn(headers: Buffer[], name: string): string | undefined {
  const at = headers.findIndex(
    (item, index) => index % 2 === 0 && String(item).toLowerCase() === name,
  );
  return at < 0 ? undefined : String(headers[at + 1]);
}

/** Uses the callbacks that undici calls directly; the newer ones parse headers that go unread. */
class ReplyReader implements Dispatcher.DispatchHandler {
  readonly #maxBytes: number;
  readonly #resolve: (reply: Reply) => void;
  readonly onError: (error: Error) => void;
  readonly #chunks: Buffer[] = [];
  #bytes = 0;
  #status = 0;
  #retryAfter: string | undefined;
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
    if (status === 429) this.#retryAfter = headerIn(headers, 'retry-after');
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
    this.#resolve(new Reply(this.#status, this.#chunks, this.#retryAfter));
  }
}

const CLOSED_BY_SERVER = new FailureError({
  reason: 'ConnectionReset',
  message: 'The server closed the connection',
});

/** undici asks for a net.Socket, and needs no more than a Duplex. */
export const asSocket = (stream: Duplex): Socket => stream as Socket;

/** HTTP on one open socket to a cluster. It never dials: when the socket ends, so does the session. */
export class HttpSession {
  readonly #socket: Duplex;
  readonly #client: Client;
  readonly #basePath: string;
  readonly #headers: string[];
  // Jittered, so that a fleet that connected together does not reconnect together.
  readonly #retireAt = performance.now() + HOUR_MS * (0.75 + Math.random() / 2);

  constructor(socket: Duplex, connection: Connection) {
    this.#socket = socket;
    this.#basePath = basePathOf(connection);
    this.#headers = ['user-agent', 'rollcall'];
    if (connection.token) this.#headers.push('authorization', `Bearer ${connection.token}`);
    this.#client = new Client(new URL(connection.server).origin, {
      // API servers send no keep-alive hint, and the client has a deadline for each request.
      keepAliveTimeout: 2 * HOUR_MS,
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: (_target, callback) =>
        queueMicrotask(() =>
          socket.destroyed ? callback(CLOSED_BY_SERVER, null) : callback(null, asSocket(socket)),
        ),
    });
  }

  get closed(): boolean {
    return this.#socket.destroyed;
  }

  /** Connected, and not yet due to be replaced. */
  get warm(): boolean {
    return !this.closed && performance.now() < this.#retireAt;
  }

  send({ path, body, maxBytes, accept = ANY_JSON, inspect }: ClusterRequest): Promise<Reply> {
    const headers = [...this.#headers, 'accept', accept];
    if (body) headers.push('content-type', 'application/json');
    return new Promise((resolve, reject) => {
      const reader = new ReplyReader(maxBytes, resolve, reject);
      if (inspect) reader.inspect = (headers) => inspect(headers, this.#socket);
      this.#client.dispatch(
        {
          method: body ? 'POST' : 'GET',
          path: this.#basePath + path,
          headers,
          body,
        },
        reader,
      );
    });
  }

  /** Fails the request in flight with `error`. */
  destroy(error: Error): void {
    this.#client.destroy(error, () => {});
    this.#socket.destroy();
  }
}
