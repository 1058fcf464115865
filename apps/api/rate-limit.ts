import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ipKeyGenerator, MemoryStore, type Options } from 'express-rate-limit';
import { LRUCache } from 'lru-cache';
import { RollcallError } from '#contract';

const WINDOW_MS = 1000;
const VALID_TOKENS_KEPT = 10_000;

function counter(): MemoryStore {
  const store = new MemoryStore();
  store.init({ windowMs: WINDOW_MS } as Options);
  return store;
}

/**
 * Allows `limit` requests a second for each token, and as many bad tokens for each client address.
 * A limit of 0 allows any number.
 */
export function rateLimited<Caller>(
  authenticate: (token: string) => Promise<Caller>,
  limit: number,
): (token: string, address: string) => Promise<Caller> {
  if (limit === 0) return (token) => authenticate(token);
  const requests = counter();
  const failures = counter();
  const validTokens = new LRUCache<string, true>({ max: VALID_TOKENS_KEPT });

  // Delays an unknown token until the next second if its address has sent too many bad ones. It is
  // never refused unchecked, because behind a load balancer all callers share an address. The
  // tokens that waited share one query.
  async function throttle(address: string): Promise<void> {
    const { totalHits = 0, resetTime } = (await failures.get(ipKeyGenerator(address))) ?? {};
    if (totalHits <= limit || !resetTime) return;
    await sleep(Math.min(WINDOW_MS, Math.max(0, +resetTime - Date.now())));
  }

  async function countFailure(address: string): Promise<void> {
    if ((await failures.increment(ipKeyGenerator(address))).totalHits <= limit) return;
    throw new RollcallError(
      'rate_limited',
      `This token is not valid, and its address sent over ${limit} such in a second. Check the token, and slow down.`,
    );
  }

  return async (token, address) => {
    const key = hash('sha256', token);
    // Counting comes first, so that a flood from one token costs the database nothing.
    if ((await requests.increment(key)).totalHits > limit) {
      throw new RollcallError(
        'rate_limited',
        `This token may make ${limit} requests a second. Slow down, or raise ROLLCALL_RATE_LIMIT.`,
      );
    }
    if (!validTokens.has(key)) await throttle(address);
    try {
      const caller = await authenticate(token);
      validTokens.set(key, true);
      return caller;
    } catch (error) {
      if (error instanceof RollcallError && error.code === 'unauthenticated') {
        validTokens.delete(key);
        await countFailure(address);
      }
      throw error;
    }
  };
}

/** Allows `limit` calls a second for each key. A limit of 0 allows any number. */
export function limitPerSecond(limit: number, refusal: string): (key: string) => Promise<void> {
  const calls = counter();
  return async (key) => {
    if (limit > 0 && (await calls.increment(key)).totalHits > limit)
      throw new RollcallError('rate_limited', refusal);
  };
}

/** Allows `limit` requests that carry no token a second, for each client address. */
export function limitByAddress(limit: number): (address: string) => Promise<void> {
  const count = limitPerSecond(
    limit,
    `This address sent over ${limit} sign-in requests in a second. Slow down.`,
  );
  return (address) => count(ipKeyGenerator(address));
}
