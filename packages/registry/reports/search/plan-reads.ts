import { commonNamespaces, type LoggedCluster, type SearchQuery } from '#contract';
import { FailureError, parseRequestPath } from '#kube';
import type { Principal } from '../../access/principal.ts';
import type { GatewayRequest } from '../../connect/request-rules.ts';
import { checkRequest, refusalOf, rightsOpening } from '../../gateway/rules.ts';
import { coreResourceOf, DISCOVERY_PATH, type ResourceType } from './resolve-resource.ts';

export interface Read {
  path: string;
  /** Whether it gets one object by its name, which needs no right to list. */
  isOne: boolean;
}

/** A GET of a path, as the gateway's rules take it. */
export function requestOf(path: string): GatewayRequest {
  const parsed = parseRequestPath(path);
  if (parsed) return { ...parsed, method: 'GET', upgrade: false };
  const message = 'The name cannot be written in a path';
  throw new FailureError({ reason: 'UnexpectedResponse', message });
}

function readOf(
  { apiVersion, plural, namespaced }: ResourceType,
  { name = '', labelSelector, fieldSelector }: SearchQuery,
  namespace?: string,
): Read {
  const isOne = Boolean(name && !labelSelector && !fieldSelector && (namespace ?? !namespaced));
  const parts = [
    apiVersion.includes('/') ? '/apis' : '/api',
    apiVersion,
    ...(namespace ? ['namespaces', namespace] : []),
    plural,
    ...(isOne ? [encodeURIComponent(name)] : []),
  ];
  return { path: parts.join('/'), isOne };
}

/** What to ask a cluster. A caller that may not list across namespaces asks each of its own. */
export function planReads(
  principal: Principal,
  cluster: LoggedCluster,
  type: ResourceType,
  query: SearchQuery,
): { reads: [Read, ...Read[]]; isLimited: boolean } {
  const opening = rightsOpening(principal, cluster);
  const isAllowed = ({ path }: Read): boolean => !refusalOf(opening, cluster, requestOf(path));
  const whole = readOf(type, query, type.namespaced ? query.namespace : undefined);
  if (!type.namespaced || query.namespace || isAllowed(whole))
    return { reads: [whole], isLimited: false };
  const namespaces = opening.flatMap(
    (rights) => commonNamespaces(rights.namespaces, cluster.namespaces) ?? [],
  );
  const own = [...new Set(namespaces)].map((namespace) => readOf(type, query, namespace));
  const [first, ...more] = own.filter(isAllowed);
  // With none, one is tried all the same, and its refusal gives the reason.
  return { reads: [first ?? own[0] ?? whole, ...more], isLimited: first !== undefined };
}

/** The first request that a cluster will get, and the grant that allows it. Undefined if it is refused. */
export function firstRequest(
  principal: Principal,
  cluster: LoggedCluster,
  query: SearchQuery,
): (GatewayRequest & { grant?: string }) | undefined {
  const core = coreResourceOf(query.resource);
  try {
    const path = core ? planReads(principal, cluster, core, query).reads[0].path : DISCOVERY_PATH;
    const request = requestOf(path);
    return { ...request, grant: checkRequest(principal, cluster, request)[0]?.grant?.name };
  } catch {
    // The cluster's own turn meets the same refusal, and reports it.
    return undefined;
  }
}
