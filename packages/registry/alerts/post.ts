import { STATUS_CODES } from 'node:http';
import { unescape } from 'node:querystring';
import { Agent, request } from 'undici';
import {
  AddressNotAllowed,
  type AddressPolicy,
  createConnector,
  HandshakeFailed,
  retryAfterMs,
} from '#outbound';
import type { Message } from './channels/channel.ts';

const LONGEST_PAUSE_MS = 3_600_000;
const DRAINED_BYTES = 65_536;

/** `error` quotes neither the URL nor the reply, since either may hold the destination's secrets. */
export type Posted = { error: null } | { error: string; status?: number; retryAfterMs?: number };

function pauseMs(header: unknown): number | undefined {
  const wait = retryAfterMs(header);
  return wait && Math.min(wait, LONGEST_PAUSE_MS);
}

function describe(error: unknown, signal: AbortSignal): string {
  if (signal.aborted) return 'The receiver did not answer in time.';
  if (error instanceof AddressNotAllowed)
    return "The receiver's address is not allowed. See ROLLCALL_ALLOWED_CIDRS.";
  if (error instanceof HandshakeFailed)
    return "The TLS handshake failed. Check the receiver's certificate.";
  const { code = 'no HTTP answer' } = Object(error) as NodeJS.ErrnoException;
  return `The receiver cannot be reached (${code}).`;
}

/** Posts to tenants' receivers under the address policy, keeping connections for a burst. */
export class Poster {
  readonly #agents = new Map<string, Agent>();

  async post(
    policy: AddressPolicy,
    { url, headers, body }: Message,
    signal: AbortSignal,
  ): Promise<Posted> {
    const { username, password } = url;
    const login = Buffer.from(unescape(`${username}:${password}`)).toString('base64');
    try {
      const reply = await request(url, {
        dispatcher: this.#agentFor(policy),
        method: 'POST',
        headers: {
          'user-agent': 'rollcall',
          ...((username || password) && { authorization: `Basic ${login}` }),
          ...headers,
        },
        body,
        signal,
      });
      // The status is the answer. A body that never ends must not make it a failure.
      reply.body.dump({ limit: DRAINED_BYTES, signal }).catch(() => undefined);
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

  /** A kept connection was judged under its agent's policy, so policies share none. */
  #agentFor(policy: AddressPolicy): Agent {
    const key = policy.allowedCidrs.join();
    const agent =
      this.#agents.get(key) ?? new Agent({ connect: createConnector(policy, { timeoutMs: 8000 }) });
    this.#agents.set(key, agent);
    return agent;
  }
}
