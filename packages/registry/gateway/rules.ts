import { type LoggedCluster, parseSelector, type Reach, RollcallError } from '#contract';
import {
  DISCOVERY,
  type GatewayRequest,
  holds,
  onlyReads,
  refusalByBound,
} from '../connect/request-rules.ts';

const HEALTH = /^\/(|metrics|(healthz|livez|readyz)(\/.*)?)$/;

export const NO_IMPERSONATION =
  'Rollcall acts only as the credential that is registered, and cannot impersonate. Leave out --as.';

const forbidden = (detail: string): RollcallError => new RollcallError('forbidden', detail);

function suitsReader(request: GatewayRequest): boolean {
  const { path, resource } = request;
  if (!onlyReads(request)) return false;
  return resource === undefined
    ? DISCOVERY.test(path) || HEALTH.test(path)
    : resource.toLowerCase() !== 'secrets';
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
