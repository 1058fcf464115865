import type { IncomingMessage } from 'node:http';
import { MemoryStore, type Options } from 'express-rate-limit';
import { RollcallError } from '#contract';
import type { Registry } from '#registry';
import { createAuthenticator, type Principal } from '#registry/access';
import { bearerToken } from './read-request.ts';

/** What the REST API, the gateway and the Kubernetes API share. */
export interface Door {
  registry: Registry;
  /** Ends open streams. */
  stopping: AbortSignal;
  /** Counts a request against the rate limit, and authenticates it. */
  admit: (request: IncomingMessage) => Promise<Principal>;
  /** Authenticates an open request again. */
  recheck: (request: IncomingMessage) => Promise<Principal>;
}

export function openDoor(registry: Registry, stopping: AbortSignal): Door {
  const { rateLimit } = registry.settings;
  const authenticate = createAuthenticator(registry);
  const counts = new MemoryStore();
  counts.init({ windowMs: 1000 } as Options);
  return {
    registry,
    stopping,
    recheck: (request) => authenticate(bearerToken(request)),
    // Counting comes first, so that a flood from one token costs the database nothing.
    async admit(request) {
      const token = bearerToken(request);
      if (rateLimit > 0 && (await counts.increment(token)).totalHits > rateLimit) {
        throw new RollcallError(
          'rate_limited',
          `This token may make ${rateLimit} requests a second. Slow down, or raise ROLLCALL_RATE_LIMIT.`,
        );
      }
      return authenticate(token);
    },
  };
}
