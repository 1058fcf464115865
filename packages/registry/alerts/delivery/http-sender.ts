import { STATUS_CODES } from 'node:http';
import { unescape } from 'node:querystring';
import { Agent, type buildConnector, request } from 'undici';
import {
  AddressNotAllowed,
  type AddressPolicy,
  createConnector,
  type EgressProxy,
  HandshakeFailed,
  ProxyRefused,
  retryAfterMs,
} from '#outbound';
import type { Settings } from '#runtime';
import { receiverProxy } from './receiver-proxy.ts';
import type { Message } from './receivers/receiver.ts';

const LONGEST_PAUSE_MS = 3_600_000;
const DRAINED_BYTES = 65_536;
const DRAIN_MS = 1000;
const LONGEST_IDLE_MS = 10_000;
const MAX_SOCKETS_PER_ORG = 1000;

class TooManySockets extends Error {}

/** `error` quotes neither the URL nor the reply, since either may hold the destination's secrets. */
export type SendResult =
  { error: null } | { error: string; status?: number; retryAfterMs?: number };

function pauseMs(header: unknown): number | undefined {
  const wait = retryAfterMs(header);
  return wait && Math.min(wait, LONGEST_PAUSE_MS);
}

function describe(error: unknown, signal: AbortSignal): string {
  if (signal.aborted) return 'The receiver did not answer in time.';
  if (error instanceof TooManySockets) return error.message;
  if (error instanceof AddressNotAllowed)
    return "The receiver's address is not allowed. See ROLLCALL_ALLOWED_CIDRS.";
  if (error instanceof ProxyRefused)
    return `The proxy opened no tunnel: ${error.detail}. See ROLLCALL_RECEIVER_PROXY_URL.`;
  if (error instanceof HandshakeFailed)
    return "The TLS handshake failed. Check the receiver's certificate.";
  const { code = 'no HTTP answer' } = Object(error) as NodeJS.ErrnoException;
  return `The receiver cannot be reached (${code}).`;
}

/** Posts to tenants' receivers under the address policy, keeping connections for a burst. */
export class HttpSender {
  readonly #agents = new Map<string, Agent>();
  /** By org: the sockets that are open or being dialled. */
  readonly #sockets = new Map<string, number>();
  readonly #maxSockets: number;
  readonly #egress: EgressProxy | undefined;

  constructor(settings: Settings, maxSockets = MAX_SOCKETS_PER_ORG) {
    this.#egress = receiverProxy(settings);
    this.#maxSockets = maxSockets;
  }

  async post(
    org: string,
    policy: AddressPolicy,
    { url, headers, body }: Message,
    signal: AbortSignal,
  ): Promise<SendResult> {
    const { username, password } = url;
    const login = Buffer.from(unescape(`${username}:${password}`)).toString('base64');
    try {
      const reply = await request(url, {
        dispatcher: this.#agentFor(org, policy),
        method: 'POST',
        headers: {
          'user-agent': 'rollcall',
          ...((username || password) && { authorization: `Basic ${login}` }),
          ...headers,
        },
        body,
        signal,
      });
      // The status is the answer. A body that never ends must not make it a failure, nor keep the socket.
      const cut = setTimeout(() => reply.body.destroy(), DRAIN_MS);
      await reply.body.dump({ limit: DRAINED_BYTES, signal }).catch(() => undefined);
      clearTimeout(cut);
      const status = reply.statusCode;
      if (status >= 200 && status < 300) return { error: null };
      const error = `The receiver answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
      return {
        error: `${error}.`,
        status,
        retryAfterMs: pauseMs(reply.headers['retry-after']),
      };
    } catch (error) {
      return { error: describe(error, signal) };
    }
  }

  /** A kept connection was judged under one policy and counts against one org, so neither shares any. */
  #agentFor(org: string, policy: AddressPolicy): Agent {
    const key = `${org} ${policy.allowedCidrs.join()}`;
    const agent =
      this.#agents.get(key) ??
      new Agent({
        connect: this.#counted(
          org,
          createConnector(policy, { timeoutMs: 8000, egress: this.#egress }),
        ),
        keepAliveMaxTimeout: LONGEST_IDLE_MS,
      });
    this.#agents.set(key, agent);
    return agent;
  }

  #counted(org: string, connect: buildConnector.connector): buildConnector.connector {
    const open = (): number => this.#sockets.get(org) ?? 0;
    const release = (): void => void this.#sockets.set(org, open() - 1);
    return (target, callback) => {
      if (open() >= this.#maxSockets) {
        const refusal = `The org has ${this.#maxSockets} sockets open to receivers. Mend or remove those that hang.`;
        return queueMicrotask(() => callback(new TooManySockets(refusal), null));
      }
      this.#sockets.set(org, open() + 1);
      connect(target, (...result) => {
        const [, socket] = result;
        if (socket) socket.once('close', release);
        else release();
        callback(...result);
      });
    };
  }
}
