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

export async function installCrd({ kubectl }, file: string, input?: string) {
  await kubectl(['apply', '-f', file], { input });
  await kubectl(['wait', '--for=condition=Established', '-f', file], { input });
}

export const profilesPath = (namespace: string) =>
  `/apis/multicluster.x-k8s.io/v1alpha1/namespaces/${namespace}/clusterprofiles`;
