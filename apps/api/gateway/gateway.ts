import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { RollcallError } from '#contract';
import { parseRequestPath } from '#kube';
import type { Principal, Rights } from '#registry/access';
import { unknownCluster } from '#registry/clusters';
import {
  checkRanges,
  findSealedCluster,
  type GatewayRequest,
  isSelfReview,
  pooledClientFor,
  type SealedCluster,
} from '#registry/connect';
import {
  checkRequest,
  type Impersonation,
  impersonationHeaders,
  impersonationOf,
  rightsOpening,
  stillHolds,
} from '#registry/gateway';
import type { ApiContext } from '../context.ts';
import { answerWithStatus } from '../kubernetes/status.ts';
import { compressList } from './compress.ts';
import { refuseUnsupportedHeaders, SANDBOX } from './headers.ts';
import { OpenStreams } from './open-streams.ts';
import { relay } from './relay.ts';
import { relaySelfReview } from './self-review.ts';

const MAX_PATH_LENGTH = 16_384;

export const isForGateway = ({ url }: IncomingMessage): boolean =>
  url?.startsWith('/k8s/') ?? false;

interface GatewayCall {
  org: string;
  cluster: string;
  /** The path and the query for the cluster, as they came. */
  target: string;
  apiRequest: GatewayRequest;
}

function parseCall({ url = '', method = '' }: IncomingMessage, upgrade: boolean): GatewayCall {
  const [, org = '', cluster = '', path = '', query = ''] =
    /^\/k8s\/([^/?]*)\/?([^/?]*)([^?]*)(.*)$/.exec(url) ?? [];
  if (org.length + cluster.length + path.length > MAX_PATH_LENGTH) {
    throw new RollcallError('invalid_request', 'The path is over 16 KiB. Use a shorter name.');
  }
  const parsed = parseRequestPath(path || '/');
  if (!parsed) {
    throw new RollcallError(
      'invalid_request',
      'The path has a dot segment, a doubled or encoded slash, or a stray character. Write it plainly.',
    );
  }
  return {
    org,
    cluster,
    target: (path || '/') + query,
    apiRequest: { ...parsed, method, upgrade },
  };
}

interface AuthorizedCall {
  principal: Principal;
  sealed: SealedCluster;
  allowing: Rights[];
  impersonation: Impersonation | undefined;
}

export type GatewayHandler = (
  request: IncomingMessage,
  response: ServerResponse,
  upgrade: boolean,
) => void;

/**
 * Serves /k8s/{org}/{name}. It bypasses Express, since it needs the path exactly as it was sent.
 */
export function createGateway(context: ApiContext): GatewayHandler {
  const { registry, admit, stopping } = context;
  const streams = new OpenStreams(context);
  const { publicUrl } = registry.settings;
  const publicPath = publicUrl ? new URL(publicUrl).pathname.replace(/\/$/, '') : '';

  /**
   * Checks that the caller may make the request. The caller and the cluster are looked up together,
   * so that they share one query.
   */
  async function authorizeCall(
    caller: Promise<Principal>,
    { org, cluster, apiRequest }: GatewayCall,
  ): Promise<AuthorizedCall> {
    const [principal, sealed] = await Promise.all([
      caller,
      findSealedCluster(registry.db, org, cluster),
    ]);
    if (sealed?.org !== principal.org) throw unknownCluster(cluster);
    const allowing = checkRequest(principal, sealed.state, apiRequest);
    const impersonation = impersonationOf(principal.actor, sealed.state, allowing);
    return { principal, sealed, allowing, impersonation };
  }

  async function serve(
    request: IncomingMessage,
    response: ServerResponse,
    upgrade: boolean,
  ): Promise<void> {
    const call = parseCall(request, upgrade);
    const { target, apiRequest } = call;
    const { principal, sealed, allowing, impersonation } = await authorizeCall(
      admit(request),
      call,
    );
    refuseUnsupportedHeaders(request.headers);
    const { state: cluster } = sealed;
    const client = await pooledClientFor(registry, sealed);
    if (impersonation) Object.assign(client.headers, impersonationHeaders(impersonation));
    if (response.destroyed) return;
    streams.add(principal.org, response, async (caller) => {
      const now = await authorizeCall(caller, call);
      if (now.sealed.state.uid !== cluster.uid) throw unknownCluster(cluster.name);
      if (!stillHolds(impersonation, now.impersonation))
        throw new RollcallError('forbidden', 'The cluster would now see another caller.');
      checkRanges(registry, client, sealed, now.sealed);
    });
    // kube-apiserver logs a request under the ID that comes with it, so the event can be first.
    const auditId = randomUUID();
    const grant = allowing[0]?.grant?.name;
    await context.accessRecorder.record(principal, cluster, { ...apiRequest, auditId, grant });
    if (response.destroyed) return;

    const prefix = `${publicPath}/k8s/${call.org}/${call.cluster}`;
    const exchange = { client, prefix, target, request, response, upgrade, auditId };
    compressList(request, response, apiRequest, target);
    if (!isSelfReview(apiRequest)) return relay(exchange);
    const opening = rightsOpening(principal, cluster);
    return relaySelfReview(exchange, apiRequest, { opening, cluster }, stopping);
  }

  return (request, response, upgrade) => {
    for (const [name, value] of Object.entries(SANDBOX)) response.setHeader(name, value);
    serve(request, response, upgrade).catch((error: unknown) =>
      answerWithStatus(response, error, registry.log),
    );
  };
}
