import type { Express } from 'express';
import { z } from 'zod';
import {
  CALLBACK_PATH,
  type Endpoint,
  type LoginRouteName,
  type LoginRoutes,
  loginRoutes,
  parseInput,
  RollcallError,
  splitRoute,
} from '#contract';
import type { Registry } from '#registry';
import { Logins, portInState } from '#registry/access';
import { sendJson } from './mount-routes.ts';
import { limitByAddress } from './rate-limit.ts';
import { readBody } from './read-request.ts';

type LoginHandlers = {
  [Name in LoginRouteName]: (
    body: LoginRoutes[Name] extends { body: infer Body } ? z.output<Body> : unknown,
  ) => Promise<z.output<LoginRoutes[Name]['response']>>;
};

function loginHandlers(registry: Registry): LoginHandlers {
  const { oidcIssuer } = registry.settings;
  const configured = oidcIssuer && new Logins(registry, oidcIssuer);
  function logins(): Logins {
    if (configured) return configured;
    throw new RollcallError(
      'not_found',
      'This server has no SSO. Use an API token, or ask the operator to set ROLLCALL_OIDC_ISSUER.',
    );
  }
  return {
    getLogin: () => Promise.resolve({ sso: Boolean(configured) }),
    startBrowserLogin: (body) => logins().startBrowser(body),
    finishBrowserLogin: ({ ticket, answer }) => logins().finishBrowser(ticket, answer),
    startDeviceLogin: () => logins().startDevice(),
    pollDeviceLogin: ({ ticket }) => logins().pollDevice(ticket),
    refreshLogin: ({ refreshToken }) => logins().refresh(refreshToken),
    endLogin: async ({ refreshToken }) => ({ revoked: await logins().end(refreshToken) }),
  };
}

/** Serves the routes that sign people in. */
export function mountLogin(app: Express, registry: Registry): void {
  const handlers = loginHandlers(registry);
  const count = limitByAddress(registry.settings.rateLimit);
  for (const name of Object.keys(loginRoutes) as LoginRouteName[]) {
    const route: Endpoint = loginRoutes[name];
    const handle = handlers[name] as (body: unknown) => Promise<unknown>;
    const { method, path } = splitRoute(route);
    app[method === 'GET' ? 'get' : 'post'](path, async (request, response) => {
      await count(request.socket.remoteAddress ?? '');
      const body = parseInput(
        route.body ?? z.strictObject({}).optional(),
        await readBody(request, response),
        'request',
      );
      sendJson(response, JSON.stringify(await handle(body)));
    });
  }

  // The issuer knows one redirect URI. From here its answer goes on to the console, or to a command
  // on the browser's own machine. Without the ticket that only they hold, the code is of no use.
  app.get(CALLBACK_PATH, (request, response) => {
    const { search, searchParams } = new URL(request.url, 'http://localhost');
    const port = portInState(searchParams.get('state') ?? '');
    response.redirect(303, port ? `http://127.0.0.1:${port}/${search}` : `../#login${search}`);
  });
}
