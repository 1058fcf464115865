import type { Express } from 'express';
import { openApiDocument } from '#contract';
import { AGENT_PATH } from '#tunnel';
import { accessHandlers } from './access-handlers.ts';
import { upgradeMissing } from './agents.ts';
import { alertHandlers } from './alert-handlers.ts';
import { bridgeHandlers } from './bridge-handlers.ts';
import { checkHandlers } from './check-handlers.ts';
import { clusterHandlers } from './cluster-handlers.ts';
import { mountConsole } from './console.ts';
import type { ApiContext } from './context.ts';
import { gatewayHandlers } from './gateway-handlers.ts';
import { grantHandlers } from './grant-handlers.ts';
import { mountKubernetesApi } from './kubernetes/mount.ts';
import { logHandlers } from './log-handlers.ts';
import { mountLogin } from './mount-login.ts';
import { mountRoutes, sendJson } from './mount-routes.ts';
import { withOrgLimits } from './org-limits.ts';
import { Replies } from './replies.ts';
import { reportHandlers } from './report-handlers.ts';

/** Adds the REST API, the Kubernetes API and the console. */
export function mountApi(app: Express, context: ApiContext): void {
  const { registry } = context;
  const replies = new Replies();
  let document: string | undefined;
  app.get('/openapi.json', (_request, response) => {
    document ??= JSON.stringify(openApiDocument());
    sendJson(response, document);
  });
  const handlers = {
    ...clusterHandlers(context),
    ...logHandlers(context, replies),
    ...accessHandlers(registry),
    ...alertHandlers(registry),
    ...reportHandlers(context, replies),
    ...gatewayHandlers(context, replies),
    ...bridgeHandlers(registry),
    ...checkHandlers(registry),
    ...grantHandlers(registry),
  };
  mountRoutes(app, context, replies, withOrgLimits(registry, handlers));
  app.get(AGENT_PATH, () => {
    throw upgradeMissing();
  });
  mountLogin(app, registry);
  mountKubernetesApi(app, context, replies);
  mountConsole(app);
}
