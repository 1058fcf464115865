import type { IncomingMessage } from 'node:http';
import type { Gateway } from '#contract';
import type { Registry } from '#registry';
import { type Authenticate, createAuthenticator, type Principal } from '#registry/access';
import { AccessRecorder } from '#registry/gateway';
import { rateLimited } from './rate-limit.ts';
import { bearerToken } from './read-request.ts';

/** What the REST API, the gateway and the Kubernetes API share. */
export interface ApiContext {
  registry: Registry;
  /** Aborts when the process stops, which ends open streams. */
  stopping: AbortSignal;
  accessRecorder: AccessRecorder;
  /** Where an org's clients reach Rollcall over TLS, and the CA to trust there. */
  publicEndpoint: (org: string) => Gateway;
  /** Counts a request against the rate limit, and authenticates it. */
  admit: (request: IncomingMessage) => Promise<Principal>;
  /** Authenticates an open request again. */
  recheck: (request: IncomingMessage, options?: Parameters<Authenticate>[1]) => Promise<Principal>;
}

export function createApiContext(
  registry: Registry,
  stopping: AbortSignal,
  caData: () => string | undefined,
): ApiContext {
  const authenticate = createAuthenticator(registry);
  const admit = rateLimited(authenticate, registry.settings.rateLimit);
  return {
    registry,
    stopping,
    publicEndpoint: (org) => ({ url: registry.publicUrl, caData: caData(), org }),
    accessRecorder: new AccessRecorder(registry),
    recheck: (request, options) => authenticate(bearerToken(request), options),
    admit: async (request) => admit(bearerToken(request), request.socket.remoteAddress ?? ''),
  };
}
