import { z } from 'zod';
import { parseSelector, toDnsLabel } from '#contract';
import { keyOf, type KubeObject } from '#syncer';
import { type Entry, entryOf, type HubStrategy, type SourceContext } from './entry.ts';
import { fieldsOfKubeconfig } from './plugins.ts';
import { kubeconfigIn, SECRETS } from './secret.ts';

const NAME_LABEL = 'cluster.x-k8s.io/cluster-name';
/** The kubeconfig is written before the machines exist. They get this long to come up. */
const BUILDING_MS = 3_600_000;

const statusSchema = z.object({
  phase: z.string().optional(),
  conditions: z.array(z.object({ type: z.string(), status: z.string() })).default([]),
});

/** What a Cluster object says against importing its cluster. */
function progressOf({ metadata, status }: KubeObject): Pick<Entry, 'skip' | 'wait'> {
  const { phase, conditions = [] } = statusSchema.safeParse(status).data ?? {};
  if ('deletionTimestamp' in metadata || phase === 'Deleting')
    return { skip: 'Cluster API is deleting it.' };
  const initialized = conditions.find(({ type }) => type === 'ControlPlaneInitialized');
  const building = initialized
    ? initialized.status !== 'True'
    : phase === 'Pending' || phase === 'Provisioning';
  return building ? { wait: 'Waiting for Cluster API to build its control plane.' } : {};
}

/**
 * Cluster API's kubeconfig Secrets. Where the hub shows the Cluster objects too, they give the
 * labels, and say which clusters are being built or deleted.
 */
export function clusterApi({ source, providers }: SourceContext): HubStrategy {
  const selects = parseSelector(source.labelSelector ?? '');

  function toEntry(secret: KubeObject, clusters: Map<string, KubeObject> | undefined): Entry[] {
    const { namespace, labels: { [NAME_LABEL]: name = '', ...own } = {} } = secret.metadata;
    // The label is on the cluster's other Secrets too, such as NAME-user-kubeconfig.
    if (secret.metadata.name !== `${name}-kubeconfig`) return [];
    const cluster = clusters?.get(keyOf({ name, namespace }));
    const labels = { ...own, ...cluster?.metadata.labels };
    if (!selects({ [NAME_LABEL]: name, ...labels })) return [];
    const entry = entryOf(secret, ...(cluster ? [cluster] : []));
    return [
      {
        ...entry,
        ...(cluster && progressOf(cluster)),
        object: source.namespace ? entry.object : keyOf(secret.metadata),
        name: toDnsLabel(name) ?? '',
        labels,
        hasHiddenLabels: !clusters,
        buildingUntil: entry.created + BUILDING_MS,
        read: () => fieldsOfKubeconfig(providers, kubeconfigIn(secret, 'value')),
      },
    ];
  }

  return {
    watches: [
      { resource: SECRETS, labelSelector: NAME_LABEL },
      {
        resource: {
          apiVersion: ['cluster.x-k8s.io/v1beta2', 'cluster.x-k8s.io/v1beta1'],
          kind: 'Cluster',
        },
        optional: true,
        // Without their labels, a selector would take clusters that still match to have left.
        mayBeHidden: !source.labelSelector,
      },
    ],
    entriesOf([secrets = [], clusters]) {
      const byKey =
        clusters && new Map(clusters.map((cluster) => [keyOf(cluster.metadata), cluster]));
      return secrets.flatMap((secret) => toEntry(secret, byKey));
    },
  };
}
