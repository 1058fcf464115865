import { LRUCache } from 'lru-cache';
import {
  gatewayLevels,
  type Grant,
  hasRole,
  joinSelectors,
  type Labels,
  type Limits,
  noLimits,
  parseSelector,
  type Reach,
  type Role,
  type Selector,
} from '#contract';

/** What one token, one entry of the mapping or one grant allows. Two sets never add up. */
export interface Rights extends Reach, Limits {
  role: Role;
  /** When they end. The expiry of a sign-in ends a session, and not its holder's rights. */
  until: Date | null;
  /** The grant that gives them, if one does. */
  grant?: Grant;
}

export const unlimited = (role: Role, gateway: Reach['gateway']): Rights => ({
  role,
  gateway,
  selector: '',
  ...noLimits,
  until: null,
});

export function rightsOfGrant(grant: Grant): Rights {
  const { role, gateway, scope, namespaces, kubernetesGroups, expires } = grant;
  const until = expires === null ? null : new Date(expires);
  return { role, gateway, selector: '', scope, namespaces, kubernetesGroups, until, grant };
}

const selectors = new LRUCache<string, Selector>({
  maxSize: 2 ** 21,
  sizeCalculation: (_, text) => text.length + 64,
  memoMethod: (text) => parseSelector(text),
});

const meets = (selector: string, labels: Labels): boolean =>
  selector === '' || selectors.memo(selector)(labels);

/** Whether the rights may change a cluster with these labels, given the role for it. */
export const inScope = ({ scope }: Pick<Rights, 'scope'>, labels: Labels): boolean =>
  meets(scope, labels);

/** Whether the rights extend to what is inside such a cluster, given the gateway level for it. */
export const reaches = (rights: Rights, labels: Labels): boolean =>
  meets(rights.scope, labels) && meets(rights.selector, labels);

/** The selector of the clusters that `reaches` accepts. */
export const reachOf = ({ selector, scope }: Rights): string => joinSelectors(selector, scope);

/** Whether some cluster or namespace of the org lies outside the rights. */
export const isConfined = (rights: Rights): boolean =>
  reachOf(rights) !== '' || rights.namespaces.length > 0;

/** Whether the rights leave out some namespaces, or leave the rest to a cluster's RBAC. */
export const isLimitedInside = ({ namespaces, kubernetesGroups }: Rights): boolean =>
  namespaces.length + kubernetesGroups.length > 0;

export const outlasts = (one: Rights, other: Rights): boolean =>
  other.until !== null && (one.until === null || one.until > other.until);

/** An admin that nothing holds back may give any Kubernetes group. Others pass on their own. */
const hasEveryGroup = (rights: Rights): boolean =>
  rights.role === 'admin' && !isConfined(rights) && rights.kubernetesGroups.length === 0;

/** The first way in which `other` is more than `own`, on a cluster that both reach. */
export function excessOver(
  own: Rights,
  other: Rights,
): 'role' | 'gateway' | 'namespaces' | 'kubernetesGroups' | undefined {
  if (!hasRole(own, other.role)) return 'role';
  if (gatewayLevels.indexOf(other.gateway) > gatewayLevels.indexOf(own.gateway)) return 'gateway';
  const isOwnNamespace = (name: string): boolean => own.namespaces.includes(name);
  if (own.namespaces.length > 0 && !(other.namespaces[0] && other.namespaces.every(isOwnNamespace)))
    return 'namespaces';
  const isOwnGroup = (name: string): boolean => own.kubernetesGroups.includes(name);
  if (!hasEveryGroup(own) && (hasEveryGroup(other) || !other.kubernetesGroups.every(isOwnGroup)))
    return 'kubernetesGroups';
  return undefined;
}
