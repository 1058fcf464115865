import type { IncomingMessage } from 'node:http';
import type { Registry } from '#registry';
import { createAuthenticator, type Principal } from '#registry/access';
import { rateLimited } from './rate-limit.ts';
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
  const authenticate = createAuthenticator(registry);
  const admit = rateLimited(authenticate, registry.settings.rateLimit);
  return {
    registry,
    stopping,
    recheck: (request) => authenticate(bearerToken(request)),
    admit: async (request) => admit(bearerToken(request), request.socket.remoteAddress ?? ''),
  };
}
