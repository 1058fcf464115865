import express, { type Express } from 'express';
import helmet from 'helmet';
import { RollcallError } from '#contract';
import type { Registry } from '#registry';
import type { Metrics } from '#runtime';
import { mountApi } from './api.ts';
import { answerWithProblem } from './problems.ts';

export interface AppParts {
  registry: Registry;
  metrics: Metrics;
  /** Rejects while the process cannot do its work. */
  checkReady: () => Promise<unknown>;
  stopping: AbortSignal;
}

/** What a process serves over HTTP: health and metrics in every role, and the API in that role. */
export function createApp({ registry, metrics, checkReady, stopping }: AppParts): Express {
  const app = express().disable('etag');
  const hasApi = registry.settings.roles.includes('api');
  app.use(helmet({ strictTransportSecurity: false }), (_request, response, next) => {
    response.setHeader('Cache-Control', 'no-store');
    next();
  });

  app.get('/livez', (_request, response) => response.type('text').send('ok'));
  app.get('/readyz', async (_request, response) => {
    if (stopping.aborted) throw new RollcallError('unavailable', 'This process is stopping.');
    await checkReady();
    response.type('text').send('ok');
  });
  app.get('/metrics', async (_request, response) => {
    response.type(metrics.contentType).end(await metrics.metrics());
  });

  if (hasApi) mountApi(app, registry, stopping);
  app.use(({ method }) => {
    const remedy = hasApi
      ? '/openapi.json lists the routes.'
      : 'This process does not run the api role.';
    throw new RollcallError('not_found', `Nothing answers ${method} at this path. ${remedy}`);
  });
  return app.use(answerWithProblem(registry.log));
}
