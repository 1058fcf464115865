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
const UNIDENTIFIED = 'The agent cannot read from its API server which cluster it is in';
const WITHOUT_BODY = [204, 304];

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
/** Given while the agent does not know its cluster. It tries again, and success ends the tunnel. */
type Identify = (() => Promise<void>) | undefined;

/** Passes the requests of one stream over one connection to the API server. The two end together. */
class Relay {
  readonly #api: ApiServer;
  readonly #stream: TunnelStream;
  readonly #socket: Socket;
  readonly #identify: Identify;
  /** Keeps the socket between requests, and never dials. */
  readonly #keeper = new Agent({ keepAlive: true, maxSockets: 1 });
  readonly #hangUp = (): void => void this.#socket.destroy();
  #inFlight = 0;

  constructor(api: ApiServer, stream: TunnelStream, socket: Socket, identify: Identify) {
    this.#api = api;
    this.#stream = stream;
    this.#socket = socket;
    this.#identify = identify;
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
    if (sent) request.pipe(sent.on('upgrade', () => this.#fail(new RangeError())));
  }

  async upgrade(request: IncomingMessage): Promise<void> {
    const stream = this.#stream;
    if (this.#refusalOf(request)) return void stream.destroy();
    this.#inFlight += 1;
    const sent = await this.#send(request, () => responseOn(stream, request));
    sent?.end().on('upgrade', (reply, socket, head) =>
      this.#guard(() => {
        const headers = this.#headersOf(reply, request, undefined);
        responseOn(stream, request).writeHead(101, headers).flushHeaders();
        socket.unshift(head);
        splice(stream.off('close', this.#hangUp), socket);
      }),
    );
  }

  #refusalOf({ url = '' }: IncomingMessage): [status: number, message: string] | undefined {
    // Behind Rancher, a dot segment would lead to another cluster.
    if (!url.startsWith('/') || !parseRequestPath(url.replace(/\?.*/s, '')))
      return [400, 'The agent passes on plain paths of its own API server only.'];
    if (!this.#identify || HEALTH_CHECKS.includes(url)) return undefined;
    return [503, `${UNIDENTIFIED}.`];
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
    const options = {
      agent: this.#keeper,
      method: request.method,
      path: this.#api.basePath + request.url,
      headers: forNode(headers),
      maxHeaderSize: MAX_HEADER_BYTES,
    };
    return this.#guard(() => sendRequest(options))
      ?.on('error', (error) => this.#fail(error))
      .on('response', (reply) =>
        this.#guard(() => this.#answer(request, reply, respond(), connection)),
      );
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
    // It may be in another cluster, so it can say why its API server is down but never that it is up.
    if (this.#identify && request.url === '/readyz' && status === 200) {
      const failure = JSON.stringify({ reason: 'UnexpectedResponse', message: UNIDENTIFIED });
      return void this.#identify().then(() => this.#stream.fail(failure));
    }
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
    if (WITHOUT_BODY.includes(reply.statusCode ?? 0)) delete headers['content-length'];
    return forNode(headers);
  }

  /** Node throws at some headers that it has itself parsed. That ends this stream, and not the agent. */
  #guard<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      return void this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    this.#stream.fail(JSON.stringify(this.#api.failureOf(error)));
  }

  #endIfIdle(): void {
    if (this.#inFlight === 0 && this.#socket.destroyed) this.#stream.end();
  }
}

/** Node refuses `Trailer` on most messages, and garbles a `Content-Disposition` that follows the length. */
function forNode({ trailer, 'content-length': length, ...others }: Headers): Headers {
  return length ? { ...others, 'content-length': length } : others;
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
  identify: Identify,
): Promise<void> {
  const dialling = new AbortController();
  const abort = (): void => dialling.abort();
  stream.once('close', abort).report('Dialling');
  try {
    const socket = await api.dial(dialling.signal);
    if (stream.destroyed) return void socket.destroy();
    relays.set(stream, new Relay(api, stream, socket, identify));
    stream.off('close', abort).report('Ready');
    parser.emit('connection', stream);
  } catch (error) {
    stream.fail(JSON.stringify(api.failureOf(error)));
  }
}
