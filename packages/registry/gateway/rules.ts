import { type LoggedCluster, parseSelector, type Reach, RollcallError } from '#contract';
import type { RequestPath } from '#kube';

export interface GatewayRequest extends RequestPath {
  method: string;
  upgrade: boolean;
}

const DISCOVERY = /^\/(version|api(\/[^/]+)?|apis(\/[^/]+){0,2}|openapi\/v[23](\/.*)?)$/;
const HEALTH = /^\/(|metrics|(healthz|livez|readyz)(\/.*)?)$/;
/** These act inside a pod or on a node, even as a GET. */
const TUNNELS = ['exec', 'attach', 'portforward', 'proxy'];

const forbidden = (detail: string): RollcallError => new RollcallError('forbidden', detail);

/** Whether a request can change nothing. */
export const onlyReads = ({ method, upgrade, subresource = '' }: GatewayRequest): boolean =>
  (method === 'GET' || method === 'HEAD') &&
  !upgrade &&
  !TUNNELS.includes(subresource.toLowerCase());

function suitsReader(request: GatewayRequest): boolean {
  const { path, resource } = request;
  if (!onlyReads(request)) return false;
  return resource === undefined
    ? DISCOVERY.test(path) || HEALTH.test(path)
    : resource.toLowerCase() !== 'secrets';
}

export function checkReach(
  { gateway, selector }: Reach,
  cluster: LoggedCluster,
  request: GatewayRequest,
): void {
  if (gateway === 'none') {
    throw forbidden(
      'This token may not use the gateway. Ask an admin for one with gateway read or write.',
    );
  }
  if (!parseSelector(selector)(cluster.labels)) {
    throw forbidden(`This token reaches only clusters with ${selector}. Ask an admin for another.`);
  }
  if (gateway === 'read' && !suitsReader(request)) {
    throw forbidden(
      'This token may get, list and watch, without Secrets, exec, attach, port-forward or proxy. ' +
        'Ask an admin for one with gateway write.',
    );
  }
}

function liesWithin(namespaces: string[], request: GatewayRequest): boolean {
  const { path, group, namespace = '', resource } = request;
  if (resource === undefined) return onlyReads(request) && DISCOVERY.test(path);
  // A Namespace object lies outside itself: its labels set the rules for what runs in it.
  if (resource === 'namespaces' && !(group === '' && onlyReads(request))) return false;
  return namespaces.includes(namespace);
}

export function checkNamespaceBound(
  { name, namespaces }: LoggedCluster,
  request: GatewayRequest,
): void {
  if (namespaces.length === 0 || liesWithin(namespaces, request)) return;
  throw forbidden(
    `${name} is bounded to the namespaces ${namespaces.join(', ')}. Work in one of them.`,
  );
}
