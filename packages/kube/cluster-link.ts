import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { AddressPolicy } from '#outbound';
import { Channel, type ClusterRequest, type Reply } from './channel.ts';
import { cleanText } from './clean-text.ts';
import type { Connection } from './connection.ts';
import {
  FailureError,
  failureOfError,
  failureOfReply,
  HEALTHY,
  type Failure,
  type Outcome,
} from './outcome.ts';
import { parseJson } from './parse-json.ts';
import { failureOfReadyz } from './readyz.ts';
import type { Signer } from './signer.ts';

const READYZ = { path: '/readyz', maxBytes: 65_536 };
const VERSION = { path: '/version', maxBytes: 65_536 };
const API = { path: '/api', maxBytes: 65_536 };

const MAX_VERSION_LENGTH = 64;
/** How long a /readyz that answered 403 or 404 is left alone. */
const READYZ_RETRY_MS = 300_000;
/** A deadline noticed this late shows that the process stood still, not the cluster. */
const STALL_MS = 1000;
const CLOSED: Failure = { reason: 'LocalFault', message: 'The link to the cluster was closed' };

const versionSchema = z.object({ gitVersion: z.string().min(1) });
const apiSchema = z.object({ versions: z.array(z.string()) });

type Exchange<T> = (channel: Channel) => Promise<Outcome<T>>;

/**
 * One kept connection to one cluster under one credential. Calls take turns, each with a deadline
 * that starts with its turn, and report a failure as an outcome: none rejects.
 */
export class ClusterLink {
  /** With the secret that was last sent. */
  connection: Connection;
  readonly #policy: AddressPolicy;
  readonly #stored: Connection;
  readonly #signer: Signer | undefined;
  #channel: Channel | undefined;
  /** The channel whose last round was healthy. On any other, a round starts with /version. */
  #proven: Channel | undefined;
  #skipReadyzUntil = 0;
  #turn: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(connection: Connection, policy: AddressPolicy, signer?: Signer) {
    this.connection = this.#stored = connection;
    this.#signer = signer?.isNeededFor(connection) ? signer : undefined;
    this.#policy = policy;
  }

  /** Whether the next call needs no handshake. */
  get warm(): boolean {
    return this.#channel?.warm ?? false;
  }

  /** One round. It has a `version` when it asked for one. */
  probe(timeoutMs: number): Promise<Outcome<{ version?: string }>> {
    return this.#call(timeoutMs, async (channel) => {
      const proven = this.#proven === channel;
      this.#proven = undefined;
      const outcome = await (proven ? this.#shortRound(channel) : this.#fullRound(channel));
      if (outcome.reason === 'Healthy') this.#proven = channel;
      return outcome;
    });
  }

  version(
    timeoutMs: number,
    inspect?: ClusterRequest['inspect'],
  ): Promise<Outcome<{ version: string }>> {
    return this.#call(timeoutMs, (channel) => this.#askVersion(channel, { ...VERSION, inspect }));
  }

  /** Proves that the credential is one: unlike /version and /readyz, /api is not open to anyone. */
  authenticate(timeoutMs: number): Promise<Outcome> {
    return this.#call(timeoutMs, async (channel) => {
      const reply = await channel.send(API);
      const known = reply.status === 200 && parseJson(apiSchema, reply.body);
      return known ? HEALTHY : failureOfReply(API.path, reply);
    });
  }

  /** Any request. Healthy means that a whole reply came, whatever its status; it is untrusted. */
  request(request: ClusterRequest, timeoutMs: number): Promise<Outcome<{ reply: Reply }>> {
    return this.#call(timeoutMs, async (channel) => ({
      ...HEALTHY,
      reply: await channel.send(request),
    }));
  }

  /** Ends the connection for good. Calls in flight, and later ones, give `LocalFault`. */
  close(): void {
    this.#closed = true;
    this.#drop(CLOSED);
  }

  async #askVersion(
    channel: Channel,
    request: ClusterRequest = VERSION,
  ): Promise<Outcome<{ version: string }>> {
    const reply = await channel.send(request);
    const info = reply.status === 200 && parseJson(versionSchema, reply.body);
    if (!info) return failureOfReply(VERSION.path, reply);
    return { ...HEALTHY, version: cleanText(info.gitVersion, this.connection, MAX_VERSION_LENGTH) };
  }

  async #shortRound(channel: Channel): Promise<Outcome<{ version?: string }>> {
    if (this.#skipReadyzUntil > performance.now()) return this.#askVersion(channel);
    const reply = await channel.send(READYZ);
    if (isReady(reply)) return HEALTHY;
    if (reply.status === 401) return failureOfReply(READYZ.path, reply);
    // Only /version tells a sick control plane from a proxy with nothing behind it.
    const version = await this.#askVersion(channel);
    return version.reason === 'Healthy' ? (this.#judgeReadyz(reply) ?? version) : version;
  }

  async #fullRound(channel: Channel): Promise<Outcome<{ version?: string }>> {
    const version = await this.#askVersion(channel);
    if (version.reason !== 'Healthy') return version;
    const reply = await channel.send(READYZ).catch((error: unknown) => {
      if (failureOfError(error, this.connection).reason !== 'Timeout') throw error;
      const message = '/version answered, but /readyz did not answer in time';
      throw new FailureError({ reason: 'ControlPlaneUnhealthy', message });
    });
    return this.#judgeReadyz(reply) ?? version;
  }

  #judgeReadyz(reply: Reply): Failure | undefined {
    const hidden = reply.status === 403 || reply.status === 404;
    this.#skipReadyzUntil = hidden ? performance.now() + READYZ_RETRY_MS : 0;
    return hidden || isReady(reply) ? undefined : failureOfReadyz(reply, this.connection);
  }

  #call<T>(timeoutMs: number, exchange: Exchange<T>): Promise<Outcome<T>> {
    const run = () => this.#withDeadline(timeoutMs, exchange);
    const signer = this.#signer;
    const outcome = this.#turn.then(signer ? () => this.#signed(signer, run) : run);
    this.#turn = outcome.then(forget);
    return outcome;
  }

  /** The time that a plugin takes is not the cluster's, so it comes before the deadline. */
  async #signed<T>(signer: Signer, run: () => Promise<Outcome<T>>): Promise<Outcome<T>> {
    const signed = await signer.sign(this.#stored);
    if (signed.reason !== 'Healthy') return signed;
    if (!isDeepStrictEqual(signed.connection, this.connection)) this.#drop(CLOSED);
    this.connection = signed.connection;
    const outcome = await run();
    if (outcome.reason === 'Unauthorized') signer.forget(this.#stored);
    return outcome;
  }

  async #withDeadline<T>(timeoutMs: number, exchange: Exchange<T>): Promise<Outcome<T>> {
    const due = performance.now() + timeoutMs;
    let expiry: NodeJS.Immediate | undefined;
    const timer = setTimeout(() => {
      const failure: Failure =
        performance.now() - due > STALL_MS
          ? { reason: 'LocalFault', message: 'The registry was too busy to wait for the answer' }
          : { reason: 'Timeout', message: `No complete answer within ${timeoutMs} ms` };
      // Timers run before sockets are read, so an answer that has arrived gets its turn first.
      expiry = setImmediate(() => this.#drop(failure));
    }, timeoutMs);

    const reused = this.warm;
    let outcome = await this.#attempt(exchange, reused);
    // A server may close an idle connection just as a request sets out.
    if (reused && outcome.reason === 'ConnectionReset')
      outcome = await this.#attempt(exchange, false);
    clearTimeout(timer);
    clearImmediate(expiry);
    return outcome;
  }

  async #attempt<T>(exchange: Exchange<T>, reuse: boolean): Promise<Outcome<T>> {
    if (this.#closed) return CLOSED;
    try {
      return await exchange((reuse && this.#channel) || this.#replaceChannel());
    } catch (error) {
      const failure = failureOfError(error, this.connection);
      this.#drop(failure);
      return failure;
    }
  }

  #replaceChannel(): Channel {
    this.#drop(CLOSED);
    this.#channel = new Channel(this.connection, this.#policy);
    return this.#channel;
  }

  #drop(failure: Failure): void {
    this.#channel?.destroy(new FailureError(failure));
    this.#channel = this.#proven = undefined;
  }
}

const isReady = ({ status, body }: Reply): boolean => status === 200 && body.trim() === 'ok';

/** Keeps the queue of turns from holding on to the last reply. */
function forget(): void {}
