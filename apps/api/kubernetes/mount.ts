import type { Express, Request, Response } from 'express';
import { nameSchema, parseInput, RollcallError } from '#contract';
import { parseRequestPath, type RequestPath } from '#kube';
import type { Principal } from '#registry/access';
import {
  checkRecent,
  listBytes,
  listStates,
  listTooLarge,
  requireCluster,
  unknownCluster,
} from '#registry/clusters';
import type { ApiContext } from '../context.ts';
import { refuseUnsupportedHeaders } from '../gateway/headers.ts';
import type { Replies } from '../replies.ts';
import { discovery } from './discovery.ts';
import { kinds, VERSION } from './kinds.ts';
import { continueToken, matcherOf, ownSelectorOf, querySchema } from './query.ts';
import { answerWithStatus, sendStatus } from './status.ts';
import { mappedView, objectView, tableView } from './view.ts';
import { type ReadRequest, serveWatch } from './watch.ts';

const restRoutes: Record<string, string> = {
  POST: 'POST /v1/clusters',
  DELETE: 'DELETE /v1/clusters/{name}',
};

const readOnly = (method: string): string =>
  `Rollcall's Kubernetes API is read-only. Use ${restRoutes[method] ?? 'PATCH /v1/clusters/{name}'}, or "rollcall cluster".`;

async function list(
  { registry }: ApiContext,
  { principal, kind, query, matches, view }: ReadRequest,
): Promise<object> {
  const { resourceVersion = 0, resourceVersionMatch, limit } = query;
  const { states, position, more } = await listStates(registry, principal.org, {
    position: resourceVersionMatch === 'Exact' ? resourceVersion : undefined,
    ...query.continue,
    limit: limit || undefined,
    bytes: listBytes(limit),
    matches,
    selector: ownSelectorOf(kind, query),
    withCa: kind.withCa,
  });
  if (more && !limit) throw listTooLarge();
  if (resourceVersion > position) checkRecent(resourceVersion, position);
  const next = more ? continueToken(position, states.at(-1)?.name ?? '') : undefined;
  return view.list(states, { resourceVersion: String(position), continue: next });
}

async function get(
  { registry }: ApiContext,
  { principal, view }: ReadRequest,
  { namespace, name = '' }: RequestPath,
): Promise<object> {
  if (namespace !== principal.org || !nameSchema.safeParse(name).success)
    throw unknownCluster(name);
  return view.one(await requireCluster(registry.db, principal.org, name));
}

async function serve(
  context: ApiContext,
  replies: Replies,
  principal: Principal,
  request: Request,
  response: Response,
): Promise<object | void> {
  const { org } = principal;
  refuseUnsupportedHeaders(request.headers);
  if (request.method !== 'GET' && request.method !== 'HEAD') {
    return sendStatus(response.setHeader('Allow', 'GET, HEAD'), 405, readOnly(request.method));
  }
  const parsed = parseRequestPath(request.path);
  // An error quotes the name, so one with a control character goes no further.
  const path = parsed && !/\p{Cc}/u.test(parsed.path) ? parsed : { path: '' };
  // kubectl asks for the namespace when it finds nothing in it.
  if (path.path === `/api/v1/namespaces/${org}`) {
    return {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: org },
      status: { phase: 'Active' },
    };
  }
  const kind = kinds.find(
    ({ group, plural }) =>
      path.path.startsWith(`/apis/${group}/${VERSION}/`) && path.resource === plural,
  );
  if (!kind || path.subresource) {
    const found = discovery.get(path.path);
    if (found) return found;
    throw new RollcallError(
      'not_found',
      `Rollcall serves clusterprofiles and clusters, in the namespace ${org}.`,
    );
  }

  const query = parseInput(querySchema, request.query, 'query');
  const objects = objectView(kind, context.publicEndpoint(org));
  const form = request.headers.accept?.includes('as=Table')
    ? tableView(kind, objects, query.includeObject)
    : objects;
  const view = mappedView(form, (cluster) => context.registry.unrecorded.apply(cluster));
  const read = { principal, kind, query, view, matches: matcherOf(kind, query, path) };
  if (query.watch || path.path.includes(`/${VERSION}/watch/`))
    return serveWatch(context, read, request, response, replies.open(org, response));
  return path.name === undefined ? list(context, read) : get(context, read, path);
}

/** Serves the registry as a read-only Kubernetes API, in which the org is the namespace. */
export function mountKubernetesApi(app: Express, context: ApiContext, replies: Replies): void {
  app.all(/^\/(version|apis?)(\/|$)/, async (request, response) => {
    try {
      const principal = await context.admit(request);
      // The reply is not kept in a variable, so only its bytes are held for a slow reader.
      await serve(context, replies, principal, request, response).then(
        (reply) => reply && replies.send(principal.org, response, JSON.stringify(reply)),
      );
    } catch (error) {
      answerWithStatus(response, error, context.registry.log);
    }
  });
}
