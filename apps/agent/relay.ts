import {
  Agent,
  type ClientRequest,
  createServer,
  type IncomingMessage,
  request as sendRequest,
  ServerResponse,
} from 'node:http';
import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import {
  CERTIFICATE_HEADER,
  type Connection,
  earliestExpiry,
  locationWithin,
  MAX_HEADER_BYTES,
  parseRequestPath,
  SecretMask,
  secretToMask,
} from '#kube/core';
import { splice, type TunnelStream } from '#tunnel';
import type { ApiServer } from './api-server.ts';
import { passBody } from './pass-body.ts';

/** All that an agent passes on before Rollcall knows which cluster it is in. */
const HEALTH_CHECKS = ['/readyz', '/version'];

// It never listens. It reads the requests in each stream, so that the credential can be added.
const parser = createServer({ keepAliveTimeout: 0, maxHeaderSize: MAX_HEADER_BYTES });
const relays = new WeakMap<object, Relay>();
parser
  .on('request', (request, response) => void relays.get(request.socket)?.forward(request, response))
  .on('upgrade', (request, stream, head) => {
    stream.unshift(head);
    void relays.get(stream)?.upgrade(request);
  });

type Headers = Record<string, string | string[] | undefined>;

/** Passes the requests of one stream over one connection to the API server. The two end together. */
class Relay {
  readonly #api: ApiServer;
  readonly #stream: TunnelStream;
  readonly #socket: Socket;
  readonly #identified: boolean;
  /** Keeps the socket between requests, and never dials. */
  readonly #keeper = new Agent({ keepAlive: true, maxSockets: 1 });
  readonly #hangUp = (): void => void this.#socket.destroy();
  #inFlight = 0;

  constructor(api: ApiServer, stream: TunnelStream, socket: Socket, identified: boolean) {
    this.#api = api;
    this.#stream = stream;
    this.#socket = socket;
    this.#identified = identified;
    this.#keeper.createConnection = () => socket;
    stream.on('close', this.#hangUp);
    socket.on('close', () => this.#endIfIdle()).resume();
  }

  async forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const refusal = this.#refusalOf(request);
    if (refusal) return refuse(response, ...refusal);
    this.#inFlight += 1;
    response.on('finish', () => {
      this.#inFlight -= 1;
      this.#endIfIdle();
    });
    const sent = await this.#send(request, () => response);
    if (sent) request.pipe(sent);
  }

  async upgrade(request: IncomingMessage): Promise<void> {
    const stream = this.#stream;
    if (this.#refusalOf(request)) return void stream.destroy();
    this.#inFlight += 1;
    const sent = await this.#send(request, () => responseOn(stream, request));
    sent?.end().on('upgrade', (reply, socket, head) => {
      const headers = this.#headersOf(reply, request, undefined);
      responseOn(stream, request).writeHead(101, headers).flushHeaders();
      socket.unshift(head);
      splice(stream.off('close', this.#hangUp), socket);
    });
  }

  #refusalOf({ url = '' }: IncomingMessage): [status: number, message: string] | undefined {
    // Behind Rancher, a dot segment would lead to another cluster.
    if (!url.startsWith('/') || !parseRequestPath(url.replace(/\?.*/s, '')))
      return [400, 'The agent passes on plain paths of its own API server only.'];
    if (this.#identified || HEALTH_CHECKS.includes(url)) return undefined;
    return [503, 'The agent has not yet read from its API server which cluster it is in.'];
  }

  async #send(
    request: IncomingMessage,
    respond: () => ServerResponse,
  ): Promise<ClientRequest | undefined> {
    const connection = await this.#api.connection();
    if (!this.#socket.writable) return void this.#stream.destroy();
    const { authorization, ...headers }: Headers = request.headersDistinct;
    headers.host = this.#api.server.host;
    if (connection.token) headers.authorization = `Bearer ${connection.token}`;
    const sent = sendRequest({
      agent: this.#keeper,
      method: request.method,
      path: this.#api.basePath + request.url,
      headers,
      maxHeaderSize: MAX_HEADER_BYTES,
    });
    return sent
      .on('error', (error) => this.#fail(error))
      .on('response', (reply) => this.#answer(request, reply, respond(), connection));
  }

  #answer(
    request: IncomingMessage,
    reply: IncomingMessage,
    response: ServerResponse,
    connection: Connection,
  ): void {
    const { statusCode: status = 0 } = reply;
    if (status === 401) this.#api.doubtCredential();
    if (status < 200) return this.#fail(new RangeError());
    const secret = secretToMask(connection.token, status);
    const headers = this.#headersOf(reply, request, secret);
    if (request.url === '/version' && this.#socket instanceof TLSSocket) {
      const certificate = earliestExpiry(this.#socket, connection);
      headers[CERTIFICATE_HEADER] = encodeURIComponent(JSON.stringify(certificate ?? null));
    }
    reply.on('error', (error) => this.#fail(error));
    passBody(reply, response.writeHead(status, headers), new SecretMask(secret));
  }

  /** A reply's headers without the credential, and with a Location that names no address. */
  #headersOf(reply: IncomingMessage, request: IncomingMessage, secret?: string): Headers {
    const { 'transfer-encoding': framing, ...all } = reply.headersDistinct;
    const safe = Object.entries(all).filter(
      ([, value]) => !secret || !String(value).includes(secret),
    );
    const headers: Headers = Object.fromEntries(safe);
    const location = headers.location?.toString();
    const path = location && locationWithin(this.#api, request.url ?? '', location);
    if (path) headers.location = path;
    return headers;
  }

  #fail(error: unknown): void {
    this.#stream.fail(JSON.stringify(this.#api.failureOf(error)));
  }

  #endIfIdle(): void {
    if (this.#inFlight === 0 && this.#socket.destroyed) this.#stream.end();
  }
}

function refuse(response: ServerResponse, code: number, message: string): void {
  response.writeHead(code, { 'content-type': 'application/json' });
  response.end(
    JSON.stringify({ kind: 'Status', apiVersion: 'v1', status: 'Failure', code, message }),
  );
}

/** A response on a stream that has asked for an upgrade, which leaves it without one. */
function responseOn(stream: TunnelStream, request: IncomingMessage): ServerResponse {
  const response = new ServerResponse(request);
  response.shouldKeepAlive = false;
  response.assignSocket(request.socket);
  stream.on('drain', () => response.emit('drain'));
  return response.on('finish', () => stream.end());
}

/** Connects a stream to the API server. Nothing that Rollcall sends can choose another address. */
export async function relayStream(
  api: ApiServer,
  stream: TunnelStream,
  identified: boolean,
): Promise<void> {
  const dialling = new AbortController();
  const abort = (): void => dialling.abort();
  stream.once('close', abort).report('Dialling');
  try {
    const socket = await api.dial(dialling.signal);
    if (stream.destroyed) return void socket.destroy();
    relays.set(stream, new Relay(api, stream, socket, identified));
    stream.off('close', abort).report('Ready');
    parser.emit('connection', stream);
  } catch (error) {
    stream.fail(JSON.stringify(api.failureOf(error)));
  }
}
