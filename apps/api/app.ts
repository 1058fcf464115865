import type { IncomingMessage, Server, ServerOptions } from 'node:http';
import express, { type Express } from 'express';
import helmet from 'helmet';
import { RollcallError } from '#contract';
import { MAX_HEADER_BYTES } from '#kube';
import type { Registry } from '#registry';
import type { Metrics } from '#runtime';
import { createAgentEndpoint } from './agents.ts';
import { mountApi } from './api.ts';
import { contentSecurityPolicy } from './console.ts';
import { type ApiContext, createApiContext } from './context.ts';
import { createGateway, isForGateway } from './gateway/gateway.ts';
import { closeWithConnection } from './pipelining.ts';
import { answerWithProblem } from './problems.ts';
import { responseTo, UpgradableRequest } from './upgrades.ts';

export interface AppParts {
  registry: Registry;
  metrics: Metrics;
  /** Rejects while the process cannot do its work. */
  checkReady: () => Promise<unknown>;
  stopping: AbortSignal;
  /** The CA that clients of the TLS port are to trust now. */
  caData: () => string | undefined;
}

const MAX_PARSED_LENGTH = 16_384;
/**
 * Headers exempt from that limit. They hold the caller's token or a sign-in proxy's, which may be
 * far longer.
 */
const LONG_HEADERS = /^(authorization$|cookie$|x-)/;

/** Refuses a URL or header over 16 KiB, the longest that Express and its libraries expect. */
function checkLengths({ url = '', headers }: IncomingMessage): void {
  const fits = ([name, value]: [string, unknown]) =>
    String(value).length <= MAX_PARSED_LENGTH || LONG_HEADERS.test(name);
  if (url.length <= MAX_PARSED_LENGTH && Object.entries(headers).every(fits)) return;
  throw new RollcallError('too_large', 'The URL or a header is over 16 KiB. Send less.');
}

/** What a process serves over HTTP: health and metrics in every role, and the API in that role. */
function createApp(
  { registry, metrics, checkReady, stopping }: AppParts,
  context?: ApiContext,
): Express {
  const app = express().disable('etag');
  app.use(
    helmet({ strictTransportSecurity: false, contentSecurityPolicy }),
    (request, response, next) => {
      response.setHeader('Cache-Control', 'no-store');
      checkLengths(request);
      next();
    },
  );

  app.get('/livez', (_request, response) => response.type('text').send('ok'));
  app.get('/readyz', async (_request, response) => {
    if (stopping.aborted) throw new RollcallError('unavailable', 'This process is stopping.');
    await checkReady();
    response.type('text').send('ok');
  });
  app.get('/metrics', async (_request, response) => {
    response.type(metrics.contentType).end(await metrics.metrics());
  });

  if (context) mountApi(app, context);
  app.use(({ method }) => {
    const remedy = context
      ? '/openapi.json lists the routes.'
      : 'This process does not run the api role.';
    throw new RollcallError('not_found', `Nothing answers ${method} at this path. ${remedy}`);
  });
  return app.use(answerWithProblem(registry.log));
}

/** Attaches the request handlers to the servers, which must be created with `serverOptions`. */
export function answerOn(servers: Server[], parts: AppParts): void {
  const { registry, metrics, stopping, caData } = parts;
  const context = registry.settings.roles.includes('api')
    ? createApiContext(registry, stopping, caData)
    : undefined;
  const gateway = context && createGateway(context);
  const agents = context && createAgentEndpoint(registry, metrics, stopping);
  const app = createApp(parts, context);
  for (const server of servers) {
    // Node accepts one connection in each turn of the event loop, and large reads make turns long.
    // Without the pause, a new caller would wait seconds behind one org's burst of readers.
    server.on('connection', () => {
      registry.limiters.reads.pause();
      registry.limiters.watches.pause();
    });
    server.on('request', (request, response) => {
      closeWithConnection(response);
      if (gateway && isForGateway(request)) gateway(request, response, false);
      else app(request, response);
    });
    if (!gateway || !agents) continue;
    server.on('upgrade', (request, _socket, head) => {
      if (isForGateway(request)) gateway(request, responseTo(request, head), true);
      else agents(request, head);
    });
  }
}

export const serverOptions: ServerOptions = {
  IncomingMessage: UpgradableRequest,
  // Above the idle limit of common load balancers, so that they close first.
  keepAliveTimeout: 75_000,
  // Node's 16 KiB would refuse an OIDC token with some hundred groups.
  maxHeaderSize: MAX_HEADER_BYTES,
  // With less, the gateway would pause its cluster after every TLS record.
  highWaterMark: 256 * 1024,
};
