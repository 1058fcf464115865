import type { ServerResponse } from 'node:http';
import type { Express, Request, Response } from 'express';
import { z } from 'zod';
import {
  parseInput,
  type Route,
  type RouteName,
  type Routes,
  routes,
  splitRoute,
  textSchema,
} from '#contract';
import { clearedFor, type Principal, underAnyRights } from '#registry/access';
import type { ApiContext } from './context.ts';
import { readBody } from './read-request.ts';
import type { Replies } from './replies.ts';

type Parsed<R, Part extends string> =
  R extends Record<Part, z.ZodType> ? z.output<R[Part]> : unknown;

/** A request that is authenticated, authorized and parsed. */
export interface Call<R = unknown> {
  principal: Principal;
  org: string;
  /** The `{name}` in the path. */
  name: string;
  query: Parsed<R, 'query'>;
  body: Parsed<R, 'body'>;
  request: Request;
  response: Response;
}

/** A handler returns the reply, or writes it itself and returns nothing. */
export type Handlers<Table extends Partial<Routes> = Routes> = {
  [Name in RouteName & keyof Table]: (
    call: Call<Routes[Name]>,
  ) => Promise<z.output<Routes[Name]['response']> | void>;
};

const emptySchema = z.strictObject({});
const pathName = textSchema(253).default('');

/**
 * Sends JSON text. Express's `response.json` would answer 304 to a matching ETag, although a
 * cluster's ETag ignores its health.
 */
export function sendJson(response: ServerResponse, json: string): void {
  response.setHeader('Content-Type', 'application/json; charset=utf-8');
  response.end(json);
}

export function mountRoutes(
  app: Express,
  context: ApiContext,
  replies: Replies,
  handlers: Handlers,
): void {
  for (const name of Object.keys(routes) as RouteName[]) {
    const route: Route = routes[name];
    const handle = handlers[name] as (call: Call) => Promise<unknown>;
    const { method, path } = splitRoute(route);
    const verb = method.toLowerCase() as 'get' | 'post' | 'patch' | 'delete';
    const bodySchema = route.body ?? emptySchema.optional();

    app[verb](path.replace('{name}', ':name'), async (request, response) => {
      const admitted = await context.admit(request);
      clearedFor(admitted, route.needs);
      const body = verb === 'get' ? undefined : await readBody(request, response);
      // A caller can hold its body back until after its token or its grant is gone.
      const caller = verb === 'get' ? admitted : await context.recheck(request);
      const call = {
        org: caller.org,
        name: parseInput(pathName, request.params.name, 'name in the path'),
        query: parseInput(route.query ?? emptySchema, request.query, 'request'),
        body: parseInput(bodySchema, body, 'request'),
        request,
        response,
      };
      response.statusCode = route.status ?? 200;
      // The reply is not kept in a variable, so only its bytes are held for a slow reader.
      await underAnyRights(caller, route.needs, (principal) => handle({ ...call, principal })).then(
        (reply) =>
          reply === undefined
            ? undefined
            : replies.send(caller.org, response, JSON.stringify(reply)),
      );
    });
  }
}

/** Whether the call is a dry run, which answers 200 since it creates nothing. */
export function dryRunOf({ query, response }: { query: { dryRun?: string }; response: Response }): {
  dryRun: boolean;
} {
  const dryRun = query.dryRun === 'true';
  if (dryRun) response.status(200);
  return { dryRun };
}
