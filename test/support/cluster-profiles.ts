/** Installs the official ClusterProfile CRD, which is not part of this project. */
export async function installProfileCrd(kubernetes) {
  const file = process.env.CLUSTERPROFILE_CRD;
  if (!file) {
    throw new Error(
      'Set CLUSTERPROFILE_CRD to the file of the ClusterProfile CRD, from config/crd/bases in ' +
        'github.com/kubernetes-sigs/cluster-inventory-api.',
    );
  }
  await installCrd(kubernetes, file);
}

async function installCrd({ kubectl }, file: string, input?: string) {
  await kubectl(['apply', '-f', file], { input });
  await kubectl(['wait', '--for=condition=Established', '-f', file], { input });
}

export const profilesPath = (namespace: string) =>
  `/apis/multicluster.x-k8s.io/v1alpha1/namespaces/${namespace}/clusterprofiles`;

/** Installs a namespaced CRD that takes any fields, in v1alpha1 unless `version` says otherwise. */
export function installOpenCrd(kubernetes, group: string, kind: string, version = {}) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = {
    openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  };
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${plural}.${group}`,
      annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' },
    },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1alpha1', served: true, storage: true, schema, ...version }],
    },
  };
  return installCrd(kubernetes, '-', JSON.stringify(crd));
}
