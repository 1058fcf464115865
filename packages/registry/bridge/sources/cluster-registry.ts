import { networkInterfaces } from 'node:os';
import {
  addressesOf,
  clusterObjectSchema,
  controllerSecretOf,
  parseInput,
  serverOf,
  tokenInSecret,
} from '#contract';
import { cannotImport, secretSchema, type Strategy } from './strategy.ts';

export const controllerSecret: Strategy = {
  resource: { apiVersion: 'clusterregistry.k8s.io/v1alpha1', kind: 'Cluster' },
  secrets: { keyOf: ({ metadata }) => metadata.name },
  fieldsOf(object, secretsAt) {
    const cluster = parseInput(clusterObjectSchema, object, 'Cluster');
    const { name, namespace } = controllerSecretOf(cluster);
    if (namespace !== cluster.metadata.namespace) {
      throw cannotImport(
        `Its Secret is in ${namespace}, and a source reads only its own namespace. Move it.`,
      );
    }
    const token = tokenInSecret(cluster, secretSchema.safeParse(secretsAt(name)[0]).data);
    const { kubernetesApiEndpoints, authInfo } = cluster.spec;
    const { serverEndpoints, caBundle: caData } = kubernetesApiEndpoints;
    const server = serverOf(cluster, addressesOf(networkInterfaces()));
    return { static: { server, caData, token }, serverEndpoints, authInfo };
  },
};
