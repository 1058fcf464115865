import { randomBytes } from 'node:crypto';
import type { V1PolicyRule, V1Secret } from '@kubernetes/client-node';
import { checkRights, impersonationRules, inventoryRules, RBAC } from '#checks';
import type { NamedObject } from './local-cluster.ts';

export type Secret = V1Secret & NamedObject;
export type Role = NamedObject & { rules?: V1PolicyRule[] };

export const ACCOUNT_NAME = 'rollcall';
export const DEFAULT_NAMESPACE = 'kube-system';
export const MANAGED_BY = 'app.kubernetes.io/managed-by';
export const TOKEN_SECRET = 'kubernetes.io/service-account-token';

const CHECKS_ROLE = 'rollcall-checks';
const labels = { [MANAGED_BY]: 'rollcall' };

export const role = (name: string, rules: V1PolicyRule[] = [], namespace?: string): Role => ({
  apiVersion: `${RBAC}/v1`,
  kind: namespace ? 'Role' : 'ClusterRole',
  metadata: { name, namespace, labels },
  rules,
});

const reader = role('rollcall', inventoryRules);
const impersonator = role('rollcall-impersonate', impersonationRules);

const renewRule = {
  apiGroups: [''],
  resources: ['serviceaccounts/token'],
  resourceNames: [ACCOUNT_NAME],
  verbs: ['create'],
};

/** Binds a role to the account in a namespace. */
const binding = (name: string, { kind, metadata }: NamedObject, namespace: string) => ({
  apiVersion: `${RBAC}/v1`,
  kind: `${kind}Binding`,
  metadata: { name, namespace: metadata.namespace, labels },
  roleRef: { apiGroup: RBAC, kind, name: metadata.name },
  subjects: [{ kind: 'ServiceAccount', namespace, name: ACCOUNT_NAME }],
});

/** Bindings outside the account's namespace have names that tell the accounts apart. */
const nameFor = (name: string, namespace: string): string =>
  namespace === DEFAULT_NAMESPACE ? name : `${name}.${namespace}`;

/** The service account and its rights, in the order in which to create them. */
export function accountObjects(
  namespace: string,
  clusterRoles: string[],
  { renew, impersonate }: { renew: boolean; impersonate: boolean },
): NamedObject[] {
  const prefix = nameFor('rollcall', namespace);
  const renewer = role('rollcall-renew', [renewRule], namespace);
  return [
    {
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { namespace, name: ACCOUNT_NAME, labels },
    },
    reader,
    binding(prefix, reader, namespace),
    ...clusterRoles.map((name) => binding(`${prefix}:${name}`, role(name), namespace)),
    ...(impersonate
      ? [impersonator, binding(nameFor('rollcall-impersonate', namespace), impersonator, namespace)]
      : []),
    ...(renew ? [renewer, binding('rollcall-renew', renewer, namespace)] : []),
  ];
}

/**
 * The roles that the built-in checks need within a cluster's namespace bound, each with its binding.
 * Some clusters deny writes to kube-system, so an account elsewhere gets ClusterRoles alone.
 */
export function checkGrants(
  namespace: string,
  bound: string[],
): { role: Role; binding: NamedObject }[] {
  return checkRights(bound).map(({ namespace: place, rules }) => {
    const granted =
      place === undefined || place === namespace
        ? role(CHECKS_ROLE, rules, place)
        : role(`${CHECKS_ROLE}-${place}`, rules);
    return {
      role: granted,
      binding: binding(nameFor(granted.metadata.name, namespace), granted, namespace),
    };
  });
}

/**
 * The labels that tie a Secret to one registration. Several may share a cluster, and each has its
 * own Secret so that a rotation revokes no other's token.
 */
export const ownerLabels = (org: string, cluster: string): Record<string, string> => ({
  ...labels,
  'rollcall/org': org,
  'rollcall/cluster': cluster,
});

/**
 * The Secret that holds the token or, with `renew`, that the token is bound to. Deleting the Secret
 * revokes the token.
 */
export const newSecret = (
  namespace: string,
  owner: Record<string, string>,
  renew: boolean,
): Secret => ({
  apiVersion: 'v1',
  kind: 'Secret',
  type: renew ? 'Opaque' : TOKEN_SECRET,
  metadata: {
    namespace,
    name: `rollcall-token-${randomBytes(4).toString('hex')}`,
    labels: owner,
    annotations: renew ? {} : { 'kubernetes.io/service-account.name': ACCOUNT_NAME },
  },
});
