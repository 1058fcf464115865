import { randomBytes } from 'node:crypto';
import type { V1PolicyRule, V1Secret } from '@kubernetes/client-node';
import type { NamedObject } from './local-cluster.ts';

export type Secret = V1Secret & NamedObject;

export const ACCOUNT_NAME = 'rollcall';
export const DEFAULT_NAMESPACE = 'kube-system';
export const MANAGED_BY = 'app.kubernetes.io/managed-by';
export const TOKEN_SECRET = 'kubernetes.io/service-account-token';

const RBAC = 'rbac.authorization.k8s.io';
const labels = { [MANAGED_BY]: 'rollcall' };

export const role = (
  name: string,
  rules: V1PolicyRule[] = [],
  namespace?: string,
): NamedObject & { rules: V1PolicyRule[] } => ({
  apiVersion: `${RBAC}/v1`,
  kind: namespace ? 'Role' : 'ClusterRole',
  metadata: { name, namespace, labels },
  rules,
});

const reader = role('rollcall', [
  { apiGroups: [''], resources: ['nodes', 'namespaces'], verbs: ['get', 'list'] },
  { apiGroups: ['networking.k8s.io'], resources: ['ingressclasses'], verbs: ['get', 'list'] },
]);

const renewRule = {
  apiGroups: [''],
  resources: ['serviceaccounts/token'],
  resourceNames: [ACCOUNT_NAME],
  verbs: ['create'],
};

/** The service account and its rights, in the order in which to create them. */
export function accountObjects(
  namespace: string,
  clusterRoles: string[],
  renew: boolean,
): NamedObject[] {
  const account = { namespace, name: ACCOUNT_NAME };
  const binding = (name: string, { kind, metadata }: NamedObject) => ({
    apiVersion: `${RBAC}/v1`,
    kind: `${kind}Binding`,
    metadata: { name, namespace: metadata.namespace, labels },
    roleRef: { apiGroup: RBAC, kind, name: metadata.name },
    subjects: [{ kind: 'ServiceAccount', ...account }],
  });
  // ClusterRoleBindings have no namespace, so their names tell the accounts apart.
  const prefix = namespace === DEFAULT_NAMESPACE ? 'rollcall' : `rollcall.${namespace}`;
  const renewer = role('rollcall-renew', [renewRule], namespace);
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { ...account, labels } },
    reader,
    binding(prefix, reader),
    ...clusterRoles.map((name) => binding(`${prefix}:${name}`, role(name))),
    ...(renew ? [renewer, binding('rollcall-renew', renewer)] : []),
  ];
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
