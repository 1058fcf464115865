import { type LoggedCluster, RollcallError } from '#contract';
import { otherReadings, type RequestPath } from '#kube';

export interface GatewayRequest extends RequestPath {
  method: string;
  upgrade: boolean;
}

export const DISCOVERY = /^\/(version|api(\/[^/]+)?|apis(\/[^/]+){0,2}|openapi\/v[23](\/.*)?)$/;

/** These act inside a pod or on a node, even as a GET. */
const TUNNELS = ['exec', 'attach', 'portforward', 'proxy'];

const SELF_REVIEWS = [
  'selfsubjectaccessreviews.authorization.k8s.io',
  'selfsubjectrulesreviews.authorization.k8s.io',
  'selfsubjectreviews.authentication.k8s.io',
];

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
export function holds(
  rule: (request: GatewayRequest) => boolean,
  request: GatewayRequest,
): boolean {
  const { method, upgrade, path } = request;
  return rule(request) && otherReadings(path).every((other) => rule({ ...other, method, upgrade }));
}

function liesWithin(namespaces: string[], request: GatewayRequest): boolean {
  const { path, group, namespace = '', resource } = request;
  if (resource === undefined) return onlyReads(request) && DISCOVERY.test(path);
  // A Namespace object lies outside itself: its labels set the rules for what runs in it.
  if (resource === 'namespaces' && !(group === '' && onlyReads(request))) return false;
  return namespaces.includes(namespace) || isSelfReview(request);
}

/** Whether a request stays within some namespaces. An empty list admits all. */
export const staysWithin = (namespaces: string[], request: GatewayRequest): boolean =>
  namespaces.length === 0 || holds((one) => liesWithin(namespaces, one), request);

export function refusalByBound(
  { name, namespaces }: LoggedCluster,
  request: GatewayRequest,
): string | undefined {
  if (staysWithin(namespaces, request)) return undefined;
  return `${name} is bounded to the namespaces ${namespaces.join(', ')}. Work in one of them.`;
}

export function checkNamespaceBound(cluster: LoggedCluster, request: GatewayRequest): void {
  const refusal = refusalByBound(cluster, request);
  if (refusal) throw new RollcallError('forbidden', refusal);
}
