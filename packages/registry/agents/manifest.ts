import { stringify } from 'yaml';
import { agentRights, RBAC } from '#checks';
import {
  AGENT_NAMESPACE,
  type AgentManifest,
  type AgentManifestQuery,
  type Gateway,
  type LoggedCluster,
  RollcallError,
} from '#contract';

const MOUNT = '/etc/rollcall';
/** The user `node` of the image. */
const USER = 1000;

export function checkHasAgent({ name, credential }: LoggedCluster): void {
  if (credential.kind === 'agent') return;
  throw new RollcallError(
    'conflict',
    `${name} is dialled, and has no agent. To give it one, add it again with --agent.`,
  );
}

interface Install {
  name: string;
  namespace: string;
  labels: Record<string, string>;
}

function roles(cluster: LoggedCluster, install: Install, clusterRoles: string[]): object[] {
  const { name: account, namespace: home, labels } = install;
  // Objects outside the agent's namespace need names that tell two installs apart.
  const name = home === AGENT_NAMESPACE ? account : `${account}.${home}`;
  const bind = (binding: string, role: string, namespace?: string): object => ({
    apiVersion: `${RBAC}/v1`,
    kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata: { name: binding, namespace, labels },
    roleRef: { apiGroup: RBAC, kind: namespace ? 'Role' : 'ClusterRole', name: role },
    subjects: [{ kind: 'ServiceAccount', namespace: home, name: account }],
  });
  return [
    ...agentRights(cluster).flatMap(({ namespace, rules }) => [
      {
        apiVersion: `${RBAC}/v1`,
        kind: namespace ? 'Role' : 'ClusterRole',
        metadata: { name, namespace, labels },
        rules,
      },
      bind(name, name, namespace),
    ]),
    ...clusterRoles.map((role) => bind(`${name}:${role}`, role)),
  ];
}

/** Two pods that meet the restricted Pod Security Standard, on two nodes if there are two. */
function deployment(
  { name, namespace, labels }: Install,
  pod: { image: string; url: string; hasCa: boolean; generation: number },
): object {
  const selector = { matchLabels: labels };
  const env = {
    ROLLCALL_URL: pod.url,
    ROLLCALL_AGENT_TOKEN_FILE: `${MOUNT}/token`,
    ...(pod.hasCa && { ROLLCALL_CA_FILE: `${MOUNT}/ca.crt` }),
  };
  const container = {
    name: 'agent',
    image: pod.image,
    args: ['agent'],
    // Kubernetes would expand $(NAME).
    env: Object.entries(env).map(([key, value]) => ({
      name: key,
      value: value.replaceAll('$', '$$$$'),
    })),
    resources: { requests: { cpu: '10m', memory: '80Mi' }, limits: { memory: '512Mi' } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
    volumeMounts: [{ name: 'settings', mountPath: MOUNT, readOnly: true }],
  };
  const sources = [{ secret: { name } }, ...(pod.hasCa ? [{ configMap: { name } }] : [])];
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace, labels },
    spec: {
      replicas: 2,
      // An old pod stays until the new one has had time to connect.
      minReadySeconds: 10,
      strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } },
      selector,
      template: {
        // A new token changes the template, and so replaces the pods.
        metadata: { labels, annotations: { 'rollcall/token-generation': String(pod.generation) } },
        spec: {
          serviceAccountName: name,
          securityContext: {
            runAsNonRoot: true,
            runAsUser: USER,
            seccompProfile: { type: 'RuntimeDefault' },
          },
          topologySpreadConstraints: [
            {
              maxSkew: 1,
              topologyKey: 'kubernetes.io/hostname',
              whenUnsatisfiable: 'ScheduleAnyway',
              labelSelector: selector,
            },
          ],
          containers: [container],
          volumes: [{ name: 'settings', projected: { sources } }],
        },
      },
    },
  };
}

/** All that runs a cluster's agents but the Secret, whose token only the caller can have. */
export function agentManifest(
  cluster: LoggedCluster,
  gateway: Gateway,
  { image, namespace = AGENT_NAMESPACE, clusterRoles, url = gateway.url }: AgentManifestQuery,
): AgentManifest {
  checkHasAgent(cluster);
  const name = `rollcall-agent-${cluster.name}`;
  const labels = { 'app.kubernetes.io/name': 'rollcall-agent', 'rollcall/cluster': cluster.name };
  const install = { name, namespace, labels };
  const metadata = { name, namespace, labels };
  const { caData } = gateway;
  const restricted = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  const objects = [
    // A namespace that the user names is the user's to make, and to keep.
    namespace === AGENT_NAMESPACE && {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: namespace, labels: restricted },
    },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    ...roles(cluster, install, [...new Set(clusterRoles?.split(','))]),
    caData && { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { 'ca.crt': atob(caData) } },
    deployment(install, { image, url, hasCa: !!caData, generation: cluster.credential.generation }),
  ];
  // kubectl reads YAML 1.1, in which a cluster named "no" must be quoted.
  const options = { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 } as const;
  const documents = objects.filter(Boolean).map((object) => stringify(object, options));
  return { manifest: documents.join('---\n'), secret: { namespace, name } };
}
