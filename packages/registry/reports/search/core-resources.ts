const rows: [plural: string, kind: string, shortName?: string][] = [
  ['bindings', 'Binding'],
  ['componentstatuses', 'ComponentStatus', 'cs'],
  ['configmaps', 'ConfigMap', 'cm'],
  ['endpoints', 'Endpoints', 'ep'],
  ['events', 'Event', 'ev'],
  ['limitranges', 'LimitRange', 'limits'],
  ['namespaces', 'Namespace', 'ns'],
  ['nodes', 'Node', 'no'],
  ['persistentvolumeclaims', 'PersistentVolumeClaim', 'pvc'],
  ['persistentvolumes', 'PersistentVolume', 'pv'],
  ['pods', 'Pod', 'po'],
  ['podtemplates', 'PodTemplate'],
  ['replicationcontrollers', 'ReplicationController', 'rc'],
  ['resourcequotas', 'ResourceQuota', 'quota'],
  ['secrets', 'Secret'],
  ['serviceaccounts', 'ServiceAccount', 'sa'],
  ['services', 'Service', 'svc'],
];
const CLUSTER_SCOPED = ['componentstatuses', 'namespaces', 'nodes', 'persistentvolumes'];

/** The core group is the same in every version, and cannot be extended. So no cluster is asked for it. */
export const coreResources = rows.map(([name, kind, shortName]) => ({
  name,
  kind,
  namespaced: !CLUSTER_SCOPED.includes(name),
  shortNames: shortName ? [shortName] : [],
}));
