import type { Express, RequestHandler } from 'express';
import { rateLimit } from 'express-rate-limit';
import { openApiDocument, RollcallError } from '#contract';
import type { Registry } from '#registry';
import { createAuthenticator } from '#registry/access';
import { accessHandlers } from './access-handlers.ts';
import { alertHandlers } from './alert-handlers.ts';
import { clusterHandlers } from './cluster-handlers.ts';
import { logHandlers } from './log-handlers.ts';
import { mountRoutes, sendJson } from './mount-routes.ts';
import { bearerToken } from './read-request.ts';

/** Counts before authenticating, so that a flood from one token costs the database nothing. */
function limitRate(limit: number): RequestHandler {
  const detail = `This token may make ${limit} requests a second. Slow down, or raise ROLLCALL_RATE_LIMIT.`;
  return rateLimit({
    limit,
    windowMs: 1000,
    legacyHeaders: false,
    validate: false,
    keyGenerator: bearerToken,
    handler: (_request, _response, next) => next(new RollcallError('rate_limited', detail)),
  });
}

/** Adds the REST API. Open watches end when `stopping` aborts. */
export function mountApi(app: Express, registry: Registry, stopping: AbortSignal): void {
  const authenticate = createAuthenticator(registry);
  let document: string | undefined;
  app.get('/openapi.json', (_request, response) => {
    sendJson(response, (document ??= JSON.stringify(openApiDocument())));
  });
  if (registry.settings.rateLimit > 0) app.use('/v1', limitRate(registry.settings.rateLimit));
  mountRoutes(app, authenticate, {
    ...clusterHandlers(registry),
    ...logHandlers(registry, authenticate, stopping),
    ...accessHandlers(registry),
    ...alertHandlers(registry),
  });
}
