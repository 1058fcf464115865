import { networkInterfaces } from 'node:os';
import { z } from 'zod';
import {
  addressesOf,
  clusterObjectSchema,
  controllerSecretOf,
  parseInput,
  serverOf,
  tokenInSecret,
} from '#contract';
import type { KubeObject } from '#syncer';
import { cannotImport, entryOf, type HubStrategy, type SourceContext } from './entry.ts';
import { SECRETS, secretSchema } from './secret.ts';

const referenceSchema = z.object({
  authInfo: z.object({ controller: z.object({ name: z.string() }) }),
});

function fieldsOf(object: KubeObject, secret: KubeObject | undefined): object {
  const cluster = parseInput(clusterObjectSchema, object, 'Cluster');
  const { namespace } = controllerSecretOf(cluster);
  if (namespace !== cluster.metadata.namespace) {
    throw cannotImport(
      `Its Secret is in ${namespace}, and a source reads only its own namespace. Move it.`,
    );
  }
  const token = tokenInSecret(cluster, secretSchema.safeParse(secret).data);
  const { kubernetesApiEndpoints, authInfo } = cluster.spec;
  const { serverEndpoints, caBundle: caData } = kubernetesApiEndpoints;
  const server = serverOf(cluster, addressesOf(networkInterfaces()));
  return { static: { server, caData, token }, serverEndpoints, authInfo };
}

/** The cluster registry's Cluster objects, each with the token in its controller's Secret. */
export const clusterRegistry = ({ source }: SourceContext): HubStrategy => ({
  watches: [
    {
      resource: { apiVersion: 'clusterregistry.k8s.io/v1alpha1', kind: 'Cluster' },
      labelSelector: source.labelSelector,
    },
    { resource: SECRETS },
  ],
  entriesOf([clusters = [], secrets = []]) {
    const byName = new Map(secrets.map((secret) => [secret.metadata.name, secret]));
    return clusters.map((cluster) => {
      const { name = '' } = referenceSchema.safeParse(cluster.spec).data?.authInfo.controller ?? {};
      const secret = byName.get(name);
      return {
        ...entryOf(cluster, ...(secret ? [secret] : [])),
        read: () => fieldsOf(cluster, secret),
      };
    });
  },
});
