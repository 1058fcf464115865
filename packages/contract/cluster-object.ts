import { z } from 'zod';
import { chooseEndpoint, type ServerEndpoint } from './endpoints.ts';
import { RollcallError } from './errors.ts';

const referenceSchema = z.object({
  kind: z.string().default('Secret'),
  name: z.string(),
  namespace: z.string().optional(),
});

/** What Rollcall reads of a `Cluster` of clusterregistry.k8s.io/v1alpha1. */
export const clusterObjectSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string().default('default') }),
  spec: z.object({
    kubernetesApiEndpoints: z.object({
      serverEndpoints: z
        .array(z.object({ clientCIDR: z.string().default('0.0.0.0'), serverAddress: z.string() }))
        .min(1),
      caBundle: z.string().optional(),
    }),
    authInfo: z
      .object({ user: referenceSchema, controller: referenceSchema })
      .partial()
      .default({}),
  }),
});
export type ClusterObject = z.output<typeof clusterObjectSchema>;

export const isForAnyone = ({ clientCIDR }: ServerEndpoint): boolean =>
  /^0\.0\.0\.0$|\/0$/.test(clientCIDR);

/** The URL for a client with one of these addresses, or else the one that is meant for anyone. */
export function serverOf({ metadata, spec }: ClusterObject, clientIps: string[]): string {
  const { serverEndpoints } = spec.kubernetesApiEndpoints;
  const specific = serverEndpoints.filter((endpoint) => !isForAnyone(endpoint));
  const address =
    clientIps.map((ip) => chooseEndpoint(specific, ip)).find(Boolean) ??
    serverEndpoints.find(isForAnyone)?.serverAddress;
  if (address === undefined) {
    throw new RollcallError(
      'invalid_request',
      `No clientCIDR of ${metadata.name} holds this client. Add an endpoint for it, or for 0.0.0.0/0.`,
    );
  }
  if (address.includes('://')) return address;
  return `https://${z.ipv6().safeParse(address).success ? `[${address}]` : address}`;
}

/** The Secret whose key `token` is the credential for controllers. */
export function controllerSecretOf({ metadata, spec }: ClusterObject): {
  name: string;
  namespace: string;
} {
  const { kind, name, namespace = metadata.namespace } = spec.authInfo.controller ?? {};
  if (kind === 'Secret' && name) return { name, namespace };
  throw new RollcallError(
    'invalid_request',
    `${metadata.name} names no Secret in spec.authInfo.controller. Name one that has a token.`,
  );
}

export function tokenInSecret(
  cluster: ClusterObject,
  secret: { data?: Record<string, string> } | undefined,
): string {
  const token = atob(secret?.data?.token ?? '').trim();
  if (token) return token;
  const { namespace, name } = controllerSecretOf(cluster);
  throw new RollcallError(
    'invalid_request',
    `There is no Secret ${namespace}/${name} with the key token. Create it, or name another.`,
  );
}
