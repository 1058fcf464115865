// What Rollcall's account in a cluster must be allowed, whether it is dialled or has an agent.
import type { ClusterSettings } from '#contract';
import { builtInChecks } from './built-in/list.ts';

export const RBAC = 'rbac.authorization.k8s.io';

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

/** The rules of one Role or, without a namespace, of one ClusterRole. */
export interface RuleSet {
  namespace?: string;
  rules: PolicyRule[];
}

export const inventoryRules: PolicyRule[] = [
  { apiGroups: [''], resources: ['nodes', 'namespaces'], verbs: ['get', 'list'] },
  { apiGroups: ['networking.k8s.io'], resources: ['ingressclasses'], verbs: ['get', 'list'] },
];

/** RBAC cannot limit this to names with a prefix, so it is worth as much as cluster-admin. */
export const impersonationRules: PolicyRule[] = [
  { apiGroups: [''], resources: ['users', 'groups'], verbs: ['impersonate'] },
];

/** What the built-in checks need within a cluster's namespace bound. */
export function checkRights(bound: string[]): RuleSet[] {
  const rights = builtInChecks.flatMap((check) => check.rights);
  return [...new Set(rights.map((right) => right.namespace))]
    .filter((place) => bound.length === 0 || bound.includes(place ?? ''))
    .map((place) => ({
      namespace: place,
      rules: rights
        .filter((right) => right.namespace === place)
        .map(({ namespace, ...rule }) => rule),
    }));
}

export function agentRights({
  namespaces,
  impersonate,
}: Pick<Partial<ClusterSettings>, 'impersonate'> & { namespaces: string[] }): RuleSet[] {
  const checks = checkRights(namespaces);
  const everywhere = checks.find(({ namespace }) => !namespace)?.rules ?? [];
  return [
    { rules: [...inventoryRules, ...everywhere, ...(impersonate ? impersonationRules : [])] },
    ...checks.filter(({ namespace }) => namespace),
  ];
}
