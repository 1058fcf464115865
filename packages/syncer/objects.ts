/** A Kubernetes object as JSON has it. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: {
    name: string;
    namespace?: string;
    uid?: string;
    resourceVersion?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  [field: string]: unknown;
}

export const CLUSTER_ID_LABEL = 'submariner-io/clusterID';
export const ORIGINATING_NAMESPACE_LABEL = 'submariner-io/originatingNamespace';
/** On a copy: the federator that made it, and the key of the object that it was made from. */
export const OWNER_LABEL = 'rollcall/synced-by';
export const SOURCE_ANNOTATION = 'rollcall/synced-from';

export const keyOf = ({ name, namespace }: { name: string; namespace?: string }): string =>
  namespace ? `${namespace}/${name}` : name;

export const withLabels = (object: KubeObject, labels: Record<string, string>): KubeObject => ({
  ...object,
  metadata: { ...object.metadata, labels: { ...object.metadata.labels, ...labels } },
});
