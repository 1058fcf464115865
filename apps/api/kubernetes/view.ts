import { age, conditionOf, type Gateway } from '#contract';
import type { ClusterState } from '#registry/clusters';
import { type Kind, metadataOf, typeOf } from './kinds.ts';

/** Gives clusters the form that a request asked for. */
export interface View {
  one: (cluster: ClusterState) => object;
  list: (clusters: ClusterState[], metadata: object) => object;
}

export function objectView(kind: Kind, gateway: Gateway): View {
  const one: View['one'] = (cluster) => ({
    ...typeOf(kind),
    metadata: metadataOf(kind, cluster),
    ...kind.bodyOf(cluster, gateway),
  });
  return {
    one,
    list: (clusters, metadata) => ({ ...typeOf(kind, 'List'), metadata, items: clusters.map(one) }),
  };
}

/** Wraps a view so that each cluster passes through `transform` first. */
export const mappedView = (
  view: View,
  transform: (cluster: ClusterState) => ClusterState,
): View => ({
  one: (cluster) => view.one(transform(cluster)),
  list: (clusters, metadata) => view.list(clusters.map(transform), metadata),
});

const META = 'meta.k8s.io/v1';

/** The columns of the table. kubectl shows those of priority 1 only with -o wide. */
const columns: [name: string, priority: number, cell: (cluster: ClusterState) => unknown][] = [
  ['Name', 0, ({ name }) => name],
  ['Ready', 0, (cluster) => conditionOf(cluster, 'Ready')?.status],
  ['Reason', 0, (cluster) => conditionOf(cluster, 'Ready')?.reason],
  ['Version', 0, ({ kubernetesVersion }) => kubernetesVersion],
  ['Nodes', 0, ({ nodes }) => String(nodes ?? '<unknown>')],
  ['Age', 0, ({ registered }) => age(registered)],
  ['Provider', 1, ({ provider }) => provider],
  ['Endpoint', 1, ({ endpoint }) => endpoint],
];

const columnDefinitions = columns.map(([name, priority]) => ({
  name,
  priority,
  type: 'string',
  format: name === 'Name' ? 'name' : '',
  description: '',
}));

export function tableView(
  kind: Kind,
  objects: View,
  include: 'None' | 'Metadata' | 'Object',
): View {
  const objectOf = (cluster: ClusterState): object | undefined => {
    if (include === 'Object') return objects.one(cluster);
    if (include === 'None') return undefined;
    return { apiVersion: META, kind: 'PartialObjectMetadata', metadata: metadataOf(kind, cluster) };
  };
  const list: View['list'] = (clusters, metadata) => ({
    apiVersion: META,
    kind: 'Table',
    metadata,
    columnDefinitions,
    rows: clusters.map((cluster) => ({
      cells: columns.map(([, , cell]) => cell(cluster)),
      object: objectOf(cluster),
    })),
  });
  return { list, one: (cluster) => list([cluster], { resourceVersion: String(cluster.position) }) };
}
