import { type LoggedCluster, parseSelector, type Reach, RollcallError } from '#contract';
import { otherReadings, type RequestPath } from '#kube';

export interface GatewayRequest extends RequestPath {
  method: string;
  upgrade: boolean;
}

const DISCOVERY = /^\/(version|api(\/[^/]+)?|apis(\/[^/]+){0,2}|openapi\/v[23](\/.*)?)$/;
const HEALTH = /^\/(|metrics|(healthz|livez|readyz)(\/.*)?)$/;
/** These act inside a pod or on a node, even as a GET. */
const TUNNELS = ['exec', 'attach', 'portforward', 'proxy'];
const SELF_REVIEWS = [
  'selfsubjectaccessreviews.authorization.k8s.io',
  'selfsubjectrulesreviews.authorization.k8s.io',
  'selfsubjectreviews.authentication.k8s.io',
];

export const NO_IMPERSONATION =
  'Rollcall acts only as the credential that is registered, and cannot impersonate. Leave out --as.';

const forbidden = (detail: string): RollcallError => new RollcallError('forbidden', detail);

/** `kubectl auth can-i` and `whoami`. They are POSTs, but store nothing. */
export const isSelfReview = (request: GatewayRequest): boolean =>
  request.method === 'POST' &&
  !request.upgrade &&
  request.namespace === undefined &&
  request.name === undefined &&
  SELF_REVIEWS.includes(`${request.resource}.${request.group}`);

/** Whether a request can change nothing. */
export function onlyReads(request: GatewayRequest): boolean {
  const { method, upgrade, subresource = '' } = request;
  if (method !== 'GET' && method !== 'HEAD') return isSelfReview(request);
  return !upgrade && !TUNNELS.includes(subresource.toLowerCase());
}

/** A proxy before the cluster may read a path in its own way, so a rule must hold for each way. */
function holds(rule: (request: GatewayRequest) => boolean, request: GatewayRequest): boolean {
  const { method, upgrade, path } = request;
  return rule(request) && otherReadings(path).every((other) => rule({ ...other, method, upgrade }));
}

function suitsReader(request: GatewayRequest): boolean {
  const { path, resource } = request;
  if (!onlyReads(request)) return false;
  return resource === undefined
    ? DISCOVERY.test(path) || HEALTH.test(path)
    : resource.toLowerCase() !== 'secrets';
}

function liesWithin(namespaces: string[], request: GatewayRequest): boolean {
  const { path, group, namespace = '', resource } = request;
  if (resource === undefined) return onlyReads(request) && DISCOVERY.test(path);
  // A Namespace object lies outside itself: its labels set the rules for what runs in it.
  if (resource === 'namespaces' && !(group === '' && onlyReads(request))) return false;
  return namespaces.includes(namespace) || isSelfReview(request);
}

function refusalByBound(
  { name, namespaces }: LoggedCluster,
  request: GatewayRequest,
): string | undefined {
  if (namespaces.length === 0 || holds((one) => liesWithin(namespaces, one), request))
    return undefined;
  return `${name} is bounded to the namespaces ${namespaces.join(', ')}. Work in one of them.`;
}

/** Why a token that reaches the cluster may not send it this request, if it may not. */
export function refusalOf(
  { gateway }: Reach,
  cluster: LoggedCluster,
  request: GatewayRequest,
): string | undefined {
  if (gateway === 'write' || holds(suitsReader, request)) return refusalByBound(cluster, request);
  return (
    'This token may get, list and watch, without Secrets, exec, attach, port-forward or proxy. ' +
    'Ask an admin for one with gateway write.'
  );
}

/** Throws `forbidden` unless the token's level and selector, and the cluster's bound, all agree. */
export function checkRequest(reach: Reach, cluster: LoggedCluster, request: GatewayRequest): void {
  const { gateway, selector } = reach;
  if (gateway === 'none') {
    throw forbidden(
      'This token may not use the gateway. Ask an admin for one with gateway read or write.',
    );
  }
  if (!parseSelector(selector)(cluster.labels)) {
    throw forbidden(`This token reaches only clusters with ${selector}. Ask an admin for another.`);
  }
  const refusal = refusalOf(reach, cluster, request);
  if (refusal) throw forbidden(refusal);
}

export function checkNamespaceBound(cluster: LoggedCluster, request: GatewayRequest): void {
  const refusal = refusalByBound(cluster, request);
  if (refusal) throw forbidden(refusal);
}
