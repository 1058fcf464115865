import { type ConditionState, type Gateway, gatewayUrl, isForAnyone, type Labels } from '#contract';
import type { ClusterState } from '#registry/clusters';

export const VERSION = 'v1alpha1';
const MANAGER = 'rollcall';
const LONGEST_PROPERTY = 1024;

/** One of the forms in which clusters are served. */
export interface Kind {
  group: string;
  kind: string;
  plural: string;
  /** Whether its objects hold the cluster's own CA, which lists otherwise leave unread. */
  withCa: boolean;
  /** What its objects have beside the cluster's own labels. */
  addedLabels: Labels;
  bodyOf: (cluster: ClusterState, gateway: Gateway) => object;
}

const inSeconds = (time: string): string => `${time.slice(0, 19)}Z`;

function conditionsOf(
  { conditions }: ClusterState,
  healthType: string,
): Record<keyof Omit<ConditionState, 'blind' | 'severity'>, string>[] {
  return conditions.map(({ type, status, reason, message, lastTransitionTime }) => ({
    type: type === 'Ready' ? healthType : type,
    status,
    reason,
    message,
    lastTransitionTime: inSeconds(lastTransitionTime),
  }));
}

function propertiesOf(cluster: ClusterState): { name: string; value: string }[] {
  const properties = {
    'cluster.clusterset.k8s.io': cluster.identity,
    'rollcall/provider': cluster.provider,
    'rollcall/nodes': cluster.nodes,
    'rollcall/nvidia-gpus': cluster.nvidiaGpu,
    'rollcall/amd-gpus': cluster.amdGpu,
    'rollcall/namespaces': cluster.namespaces,
    'rollcall/ingress-classes': cluster.ingressClasses,
  };
  return Object.entries(properties)
    .map(([name, value]) => ({ name, value: String(value ?? '') }))
    .filter(({ value }) => value !== '' && value.length <= LONGEST_PROPERTY);
}

export const kinds: Kind[] = [
  {
    group: 'multicluster.x-k8s.io',
    kind: 'ClusterProfile',
    plural: 'clusterprofiles',
    withCa: false,
    addedLabels: { 'x-k8s.io/cluster-manager': MANAGER },
    bodyOf: (cluster, gateway) => ({
      spec: { displayName: cluster.name, clusterManager: { name: MANAGER } },
      status: {
        version: { kubernetes: cluster.kubernetesVersion },
        properties: propertiesOf(cluster),
        conditions: conditionsOf(cluster, 'ControlPlaneHealthy'),
        accessProviders: [
          {
            name: MANAGER,
            cluster: {
              server: gatewayUrl(gateway, cluster.name),
              'certificate-authority-data': gateway.caData,
            },
          },
        ],
      },
    }),
  },
  {
    group: 'clusterregistry.k8s.io',
    kind: 'Cluster',
    plural: 'clusters',
    withCa: true,
    addedLabels: {},
    bodyOf(cluster: ClusterState): object {
      const { serverEndpoints: stated, endpoint, caData, authInfo } = cluster;
      const fallback = stated.some(isForAnyone)
        ? []
        : [{ clientCIDR: '0.0.0.0/0', serverAddress: endpoint }];
      // An object may change only with its resourceVersion, so it cannot show heartbeats.
      const conditions = conditionsOf(cluster, 'OK').map((condition) => ({
        ...condition,
        lastHeartbeatTime: condition.lastTransitionTime,
      }));
      return {
        spec: {
          kubernetesApiEndpoints: { serverEndpoints: [...stated, ...fallback], caBundle: caData },
          authInfo,
        },
        status: { conditions },
      };
    },
  },
];

export const typeOf = ({ group, kind }: Kind, suffix = ''): object => ({
  apiVersion: `${group}/${VERSION}`,
  kind: kind + suffix,
});

export const metadataOf = (kind: Kind, cluster: ClusterState): object => ({
  name: cluster.name,
  namespace: cluster.org,
  uid: cluster.uid,
  resourceVersion: String(cluster.position),
  creationTimestamp: inSeconds(cluster.registered),
  labels: { ...cluster.labels, ...kind.addedLabels },
  annotations: Object.keys(cluster.annotations).length > 0 ? cluster.annotations : undefined,
});
