import { randomBytes } from 'node:crypto';
import type { V1PolicyRule, V1Secret } from '@kubernetes/client-node';
import type { NamedObject } from './local-cluster.ts';

export type Secret = V1Secret & NamedObject;

export const ACCOUNT = { namespace: 'kube-system', name: 'rollcall' };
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

const binding = (name: string, { kind, metadata }: NamedObject) => ({
  apiVersion: `${RBAC}/v1`,
  kind: `${kind}Binding`,
  metadata: { name, namespace: metadata.namespace, labels },
  roleRef: { apiGroup: RBAC, kind, name: metadata.name },
  subjects: [{ kind: 'ServiceAccount', ...ACCOUNT }],
});

const reader = role('rollcall', [
  { apiGroups: [''], resources: ['nodes', 'namespaces'], verbs: ['get', 'list'] },
  { apiGroups: ['networking.k8s.io'], resources: ['ingressclasses'], verbs: ['get', 'list'] },
]);

const renewer = role(
  'rollcall-renew',
  [
    {
      apiGroups: [''],
      resources: ['serviceaccounts/token'],
      resourceNames: [ACCOUNT.name],
      verbs: ['create'],
    },
  ],
  ACCOUNT.namespace,
);

/** The service account and its rights, in the order in which to create them. */
export const accountObjects = (clusterRoles: string[], renew: boolean): NamedObject[] => [
  { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { ...ACCOUNT, labels } },
  reader,
  binding('rollcall', reader),
  ...clusterRoles.map((name) => binding(`rollcall:${name}`, role(name))),
  ...(renew ? [renewer, binding('rollcall-renew', renewer)] : []),
];

/** Registrations may share a cluster. Each has its own Secret, so a rotation revokes no other's. */
export const ownerLabels = (org: string, cluster: string): Record<string, string> => ({
  ...labels,
  'rollcall/org': org,
  'rollcall/cluster': cluster,
});

/** Either holds the token or, for a renewed one, is what it is bound to. Deleting it revokes it. */
export const newSecret = (owner: Record<string, string>, renew: boolean): Secret => ({
  apiVersion: 'v1',
  kind: 'Secret',
  type: renew ? 'Opaque' : TOKEN_SECRET,
  metadata: {
    namespace: ACCOUNT.namespace,
    name: `rollcall-token-${randomBytes(4).toString('hex')}`,
    labels: owner,
    annotations: renew ? {} : { 'kubernetes.io/service-account.name': ACCOUNT.name },
  },
});
