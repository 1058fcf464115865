import { commonNamespaces, type LoggedCluster, RollcallError } from '#contract';
import { holderOf } from '../access/confine.ts';
import type { Principal } from '../access/principal.ts';
import { reaches, reachOf, type Rights } from '../access/rights.ts';
import {
  DISCOVERY,
  type GatewayRequest,
  holds,
  onlyReads,
  refusalByBound,
  staysWithin,
} from '../connect/request-rules.ts';

const HEALTH = /^\/(|metrics|(healthz|livez|readyz)(\/.*)?)$/;

export const NO_IMPERSONATION =
  'A caller of the gateway cannot impersonate anybody. Leave out --as.';

const forbidden = (detail: string): RollcallError => new RollcallError('forbidden', detail);

function suitsReader(request: GatewayRequest): boolean {
  const { path, resource } = request;
  if (!onlyReads(request)) return false;
  return resource === undefined
    ? DISCOVERY.test(path) || HEALTH.test(path)
    : resource.toLowerCase() !== 'secrets';
}

function refusalByRights(rights: Rights, request: GatewayRequest): string | undefined {
  const { gateway, namespaces } = rights;
  if (!staysWithin(namespaces, request))
    return `${holderOf(rights)} reaches only the namespaces ${namespaces.join(', ')}. Work in one of them.`;
  if (gateway === 'write' || holds(suitsReader, request)) return undefined;
  return (
    `${holderOf(rights)} may get, list and watch, without Secrets, exec, attach, port-forward or proxy. ` +
    'Ask an admin for one with gateway write.'
  );
}

/** Whether the rights open any part of a cluster. */
export const opens = (
  rights: Rights,
  cluster: Pick<LoggedCluster, 'labels' | 'namespaces'>,
): boolean =>
  rights.gateway !== 'none' &&
  reaches(rights, cluster.labels) &&
  commonNamespaces(rights.namespaces, cluster.namespaces) !== undefined;

/** Why none of the rights that open a cluster allow a request, if none does. */
export function refusalOf(
  opening: Rights[],
  cluster: LoggedCluster,
  request: GatewayRequest,
): string | undefined {
  if (opening.some((rights) => !refusalByRights(rights, request)))
    return refusalByBound(cluster, request);
  const closest = opening.find(({ namespaces }) => staysWithin(namespaces, request)) ?? opening[0];
  return closest ? refusalByRights(closest, request) : `You have no access to ${cluster.name}.`;
}

function whyClosed(principal: Principal, { name, labels, namespaces }: LoggedCluster): string {
  if (principal.groups)
    return `No grant of yours opens ${name}. See "rollcall whoami", and ask an admin for one.`;
  if (principal.gateway === 'none')
    return 'This token may not use the gateway. Ask an admin for one with gateway read or write.';
  return reaches(principal, labels)
    ? `${name} is bounded to the namespaces ${namespaces.join(', ')}, and this token to others. Ask an admin for another.`
    : `This token reaches only clusters with ${reachOf(principal)}. Ask an admin for another.`;
}

/** The lookups of both give the same objects while nothing changes, so a person's grants are matched once. */
const matched = new WeakMap<LoggedCluster, WeakMap<Rights[], Rights[]>>();

/** Those of a caller's rights that open a cluster. */
export function rightsOpening({ held }: Principal, cluster: LoggedCluster): Rights[] {
  const byCaller = matched.get(cluster) ?? new WeakMap<Rights[], Rights[]>();
  const opening = byCaller.get(held) ?? held.filter((rights) => opens(rights, cluster));
  if (held.length > 1) matched.set(cluster, byCaller.set(held, opening));
  return opening;
}

/**
 * The rights that each allow all of a request, within the cluster's bound. Where the cluster does
 * not impersonate, only the first is looked for.
 * @throws `forbidden` if there are none
 */
export function checkRequest(
  principal: Principal,
  cluster: LoggedCluster,
  request: GatewayRequest,
): Rights[] {
  const opening = rightsOpening(principal, cluster);
  const allows = (rights: Rights): boolean => !refusalByRights(rights, request);
  const allowing = cluster.impersonate
    ? opening.filter(allows)
    : [opening.find(allows) ?? []].flat();
  if (allowing.length > 0 && !refusalByBound(cluster, request)) return allowing;
  throw forbidden(
    (opening[0] && refusalOf(opening, cluster, request)) ?? whyClosed(principal, cluster),
  );
}
