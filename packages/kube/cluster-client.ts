import type { Duplex } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type AddressPolicy, openSocket, type RouteOptions } from '#outbound';
import { HttpSession, type ClusterRequest, type Reply } from './http-session.ts';
import { cleanText } from './clean-text.ts';
import type { Connection } from './connection.ts';
import { Deadline } from './deadline.ts';
import {
  FailureError,
  failureOfError,
  failureOfReply,
  HEALTHY,
  type Failure,
  type Outcome,
} from './outcome.ts';
import { parseJson } from './parse-json.ts';
import { connectorOptionsOf } from './route.ts';
import type { CredentialResolver } from './credential-resolver.ts';

export const VERSION = { path: '/version', maxBytes: 65_536 };
const API = { path: '/api', maxBytes: 65_536 };

const MAX_VERSION_LENGTH = 64;
const CLOSED: Failure = {
  reason: 'LocalFault',
  message: 'The connection to the cluster was closed',
};

const versionSchema = z.object({ gitVersion: z.string().min(1) });
const apiSchema = z.object({ versions: z.array(z.string()) });

/** Leave to open one connection. */
export interface DialPermit {
  /** Asked each time that the dial's deadline passes: how much longer it may wait, or 0. */
  extraTimeMs(): number;
  /** Called once, when the dial has ended. */
  release(reason: Outcome['reason']): void;
}

/** Opens connections to API servers through their agents. */
export interface AgentDialer {
  /** @throws FailureError, at the latest when the signal aborts with one */
  dial(uid: string, signal: AbortSignal): Promise<Duplex>;
}

export interface ClientOptions {
  credentialResolver?: CredentialResolver;
  agents?: AgentDialer;
  /** Called as each dial starts. */
  onDial?: () => void;
  /**
   * Awaited before each dial, with the host and port of the first hop: the proxy, or the server. A
   * dial through an agent makes no handshake here, and needs no permit.
   */
  admitDial?: (destination: string, timeoutMs: number) => Promise<DialPermit>;
  /** Asked each time that a new connection's first request times out: how much longer it may wait. */
  extraAnswerTimeMs?: () => number;
}

/** What it takes to read from a cluster. */
export type Requester = Pick<ClusterClient, 'request' | 'connection'>;

/** The version in an answer from /version, or why there is none. */
export function versionIn(reply: Reply, connection: Connection): Outcome<{ version: string }> {
  const info = reply.status === 200 && parseJson(versionSchema, reply.body);
  if (!info) return failureOfReply(VERSION.path, reply);
  return { ...HEALTHY, version: cleanText(info.gitVersion, connection, MAX_VERSION_LENGTH) };
}

/**
 * One kept connection to one cluster under one credential. Calls take turns. A timeout bounds each
 * step of a call (DNS, connecting, the request) and not their sum. No call rejects: a failure is
 * an outcome.
 */
export class ClusterClient {
  /** With the secret that was last sent. */
  connection: Connection;
  /** How many connections it has opened. */
  connections = 0;
  /** How many of them the other side closed or reset after they had answered. */
  cuts = 0;
  readonly #policy: AddressPolicy;
  readonly #stored: Connection;
  readonly #credentialResolver: CredentialResolver | undefined;
  readonly #options: ClientOptions;
  #route: RouteOptions | undefined;
  #session: HttpSession | undefined;
  #dialling: AbortController | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(connection: Connection, policy: AddressPolicy, options: ClientOptions = {}) {
    this.connection = this.#stored = connection;
    this.#credentialResolver = options.credentialResolver?.isNeededFor(connection)
      ? options.credentialResolver
      : undefined;
    this.#options = options;
    this.#policy = policy;
  }

  /** Whether the next call needs no handshake. */
  get warm(): boolean {
    return this.#session?.warm ?? false;
  }

  /** Any request. Healthy means that a whole reply came, whatever its status; it is untrusted. */
  request(request: ClusterRequest, timeoutMs: number): Promise<Outcome<{ reply: Reply }>> {
    const run = () => this.#send(request, timeoutMs);
    const credentialResolver = this.#credentialResolver;
    const outcome = this.#turn.then(
      credentialResolver ? () => this.#resolved(credentialResolver, run) : run,
    );
    this.#turn = outcome.then(forget);
    return outcome;
  }

  async version(timeoutMs: number): Promise<Outcome<{ version: string }>> {
    const outcome = await this.request(VERSION, timeoutMs);
    return outcome.reason === 'Healthy' ? versionIn(outcome.reply, this.connection) : outcome;
  }

  /** Proves that the credential is one: unlike /version and /readyz, /api is not open to anyone. */
  async authenticate(timeoutMs: number): Promise<Outcome> {
    const outcome = await this.request(API, timeoutMs);
    if (outcome.reason !== 'Healthy') return outcome;
    const { reply } = outcome;
    const known = reply.status === 200 && parseJson(apiSchema, reply.body);
    return known ? HEALTHY : failureOfReply(API.path, reply);
  }

  /** Makes the next call use a new connection. A call in flight finishes on the old one. */
  reconnect(): void {
    this.#turn = this.#turn.then(() => this.#drop(CLOSED));
  }

  /** Makes the next call run the credential's plugin again, if it has one. */
  forgetSecret(): void {
    this.#credentialResolver?.forget(this.#stored);
  }

  /** Another client to the same cluster, for a request that must not wait for this one's turn. */
  another(admitDial: ClientOptions['admitDial']): ClusterClient {
    return new ClusterClient(this.#stored, this.#policy, {
      credentialResolver: this.#credentialResolver,
      agents: this.#options.agents,
      admitDial,
    });
  }

  /** Ends the connection for good. Calls in flight, and later ones, give `LocalFault`. */
  close(): void {
    this.#closed = true;
    this.#dialling?.abort(new FailureError(CLOSED));
    this.#drop(CLOSED);
  }

  /** The time that a plugin takes is not the cluster's, so it comes before any deadline. */
  async #resolved(
    credentialResolver: CredentialResolver,
    run: () => Promise<Outcome<{ reply: Reply }>>,
    repeated = false,
  ): Promise<Outcome<{ reply: Reply }>> {
    const resolved = await credentialResolver.resolve(this.#stored);
    if (resolved.reason !== 'Healthy') return resolved;
    if (!isDeepStrictEqual(resolved.connection, this.connection)) {
      this.#drop(CLOSED);
      this.#route = undefined;
    }
    this.connection = resolved.connection;
    const outcome = await run();
    if (outcome.reason !== 'Healthy' || outcome.reply.status !== 401) return outcome;
    // The secret may have expired while the dial waited for its turn.
    if (!repeated && !credentialResolver.isCurrent(this.#stored, resolved))
      return this.#resolved(credentialResolver, run, true);
    this.forgetSecret();
    return outcome;
  }

  async #send(request: ClusterRequest, timeoutMs: number): Promise<Outcome<{ reply: Reply }>> {
    if (this.#session?.closed) this.cuts += 1;
    const kept = this.warm ? this.#session : undefined;
    const session = kept ?? (await this.#connect(timeoutMs));
    if (!(session instanceof HttpSession)) return session;

    const deadline = new Deadline(timeoutMs, 'complete answer', (failure) => {
      const extraMs =
        !kept && failure.reason === 'Timeout' ? this.#options.extraAnswerTimeMs?.() : 0;
      if (extraMs) deadline.set(extraMs);
      else this.#drop(failure);
    });
    let failure: Failure;
    try {
      return { reason: 'Healthy', message: '', reply: await session.send(request) };
    } catch (error) {
      failure = failureOfError(error, this.connection);
    } finally {
      deadline.cancel();
    }
    this.#drop(failure);
    if (!kept || failure.reason !== 'ConnectionReset') return failure;
    // A server may close an idle connection just as a request sets out.
    this.cuts += 1;
    return this.#send(request, timeoutMs);
  }

  async #connect(timeoutMs: number): Promise<HttpSession | Failure> {
    this.#drop(CLOSED);
    if (this.#closed) return CLOSED;
    const { server, proxyUrl, agent } = this.connection;
    const admitDial = agent ? undefined : this.#options.admitDial;
    const permit = await admitDial?.(new URL(proxyUrl ?? server).host, timeoutMs);
    this.#options.onDial?.();
    const dialled = this.#closed ? CLOSED : await this.#dial(timeoutMs, permit);
    permit?.release(dialled instanceof HttpSession ? 'Healthy' : dialled.reason);
    return dialled;
  }

  async #dial(timeoutMs: number, permit: DialPermit | undefined): Promise<HttpSession | Failure> {
    const { connection } = this;
    const dialling = (this.#dialling = new AbortController());
    const deadline = new Deadline(timeoutMs, 'connection', (failure) => {
      const extraMs = failure.reason === 'Timeout' ? permit?.extraTimeMs() : 0;
      if (extraMs) deadline.set(extraMs);
      else dialling.abort(new FailureError(failure));
    });
    try {
      const socket = await this.#openSocket(dialling.signal, () => deadline.set(timeoutMs));
      if (this.#closed) {
        socket.destroy();
        return CLOSED;
      }
      this.connections += 1;
      return (this.#session = new HttpSession(socket, connection));
    } catch (error) {
      return failureOfError(error, connection);
    } finally {
      deadline.cancel();
      this.#dialling = undefined;
    }
  }

  #openSocket(signal: AbortSignal, onResolved: () => void): Promise<Duplex> {
    const { connection } = this;
    const { agents } = this.#options;
    if (connection.agent && agents) return agents.dial(connection.agent, signal);
    this.#route ??= connectorOptionsOf(connection);
    const url = new URL(connection.server);
    return openSocket(this.#policy, this.#route, url, { signal, onResolved });
  }

  #drop(failure: Failure): void {
    this.#session?.destroy(new FailureError(failure));
    this.#session = undefined;
  }
}

/** Keeps the queue of turns from holding on to the last reply. */
function forget(): void {}
