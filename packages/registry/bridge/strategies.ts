import { networkInterfaces } from 'node:os';
import { z } from 'zod';
import {
  addressesOf,
  clusterObjectSchema,
  controllerSecretOf,
  parseInput,
  RollcallError,
  serverOf,
  type SourceState,
  tokenInSecret,
} from '#contract';
import type { Provider } from '#kube';
import type { KubeObject, ResourceType } from '#syncer';

/** How a source turns a hub's objects into registrations. */
export interface Strategy {
  resource: ResourceType;
  /** The Secrets to watch, and the key by which an object asks for each. */
  secrets?: { labelSelector?: string; keyOf: (secret: KubeObject) => string | undefined };
  /** Why an object is not to be taken on yet. Once it has been, this is not asked again. */
  holdBack?: (object: KubeObject) => string | undefined;
  /** The credential and settings, yet to be checked as any request's are. */
  fieldsOf: (object: KubeObject, secretsAt: (key: string) => KubeObject[]) => object;
}

const CONSUMER_LABEL = 'x-k8s.io/cluster-inventory-consumer';
const PROFILE_LABEL = 'x-k8s.io/cluster-profile';
const EXTENSIONS = {
  config: 'client.authentication.k8s.io/exec',
  args: 'clusterprofiles.multicluster.x-k8s.io/exec/additional-args',
  env: 'clusterprofiles.multicluster.x-k8s.io/exec/additional-envs',
};

const offersSchema = z
  .array(
    z.object({
      name: z.string(),
      cluster: z.looseObject({
        extensions: z.array(z.object({ name: z.string(), extension: z.unknown() })).default([]),
      }),
    }),
  )
  .default([]);

const profileSchema = z.object({
  status: z
    .object({
      conditions: z.array(z.object({ type: z.string(), status: z.string() })).default([]),
      accessProviders: offersSchema,
      credentialProviders: offersSchema,
    })
    .prefault({}),
});

const secretSchema = z.object({ data: z.record(z.string(), z.base64()).default({}) });

const refusal = (cause: string): RollcallError => new RollcallError('invalid_request', cause);

const profiles = {
  resource: {
    apiVersion: ['multicluster.x-k8s.io/v1alpha1', 'multicluster.x-k8s.io/v1alpha2'],
    kind: 'ClusterProfile',
  },
  holdBack(profile: KubeObject): string | undefined {
    const { conditions } = parseInput(profileSchema, profile, 'profile').status;
    const health = conditions.find(({ type }) => type === 'ControlPlaneHealthy');
    return health?.status === 'True' ? undefined : 'Waiting for ControlPlaneHealthy to be True.';
  },
};

const labelledSecret = (consumer: string): Strategy => ({
  ...profiles,
  secrets: {
    labelSelector: `${CONSUMER_LABEL}=${consumer}`,
    keyOf: ({ metadata }) => metadata.labels?.[PROFILE_LABEL],
  },
  fieldsOf({ metadata: { name } }, secretsAt) {
    const found = secretsAt(name);
    if (found.length !== 1) {
      throw refusal(
        `${found.length} Secrets have the labels ${CONSUMER_LABEL}=${consumer} and ${PROFILE_LABEL}=${name}. Exactly one must.`,
      );
    }
    const { Config } = parseInput(secretSchema, found[0], 'Secret').data;
    if (!Config) throw refusal('Its Secret has no key Config. Put the kubeconfig there.');
    return { kubeconfig: Buffer.from(Config, 'base64').toString() };
  },
});

const credentialProvider = (providers: Provider[]): Strategy => ({
  ...profiles,
  fieldsOf(profile) {
    const { accessProviders, credentialProviders } = parseInput(
      profileSchema,
      profile,
      'profile',
    ).status;
    const offers = new Map(
      [...credentialProviders, ...accessProviders].map(({ name, cluster }) => [name, cluster]),
    );
    const provider = providers.find(({ name }) => offers.has(name));
    const cluster = provider && offers.get(provider.name);
    if (!cluster) {
      throw refusal(
        `It offers none of this org's credential providers: ${providers.map(({ name }) => name).join(', ')}.`,
      );
    }
    const extension = (key: keyof typeof EXTENSIONS, taken: unknown): unknown =>
      taken
        ? cluster.extensions.find(({ name }) => name === EXTENSIONS[key])?.extension
        : undefined;
    return {
      credentialProvider: {
        name: provider.name,
        server: cluster.server,
        caData: cluster['certificate-authority-data'],
        tlsServerName: cluster['tls-server-name'],
        proxyUrl: cluster['proxy-url'],
        config: extension('config', provider.execConfig.provideClusterInfo),
        args: extension('args', provider.profileSourcedCLIArgsPolicy !== 'Ignore'),
        env: extension('env', provider.profileSourcedEnvVarsPolicy !== 'Ignore'),
      },
    };
  },
});

const controllerSecret: Strategy = {
  resource: { apiVersion: 'clusterregistry.k8s.io/v1alpha1', kind: 'Cluster' },
  secrets: { keyOf: ({ metadata }) => metadata.name },
  fieldsOf(object, secretsAt) {
    const cluster = parseInput(clusterObjectSchema, object, 'Cluster');
    const { name, namespace } = controllerSecretOf(cluster);
    if (namespace !== cluster.metadata.namespace) {
      throw refusal(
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

/** `providers` are those that the source's org may use, in the order of the operator's file. */
export function strategyFor({ kind, consumer }: SourceState, providers: Provider[]): Strategy {
  if (kind === 'Cluster') return controllerSecret;
  return consumer === undefined ? credentialProvider(providers) : labelledSecret(consumer);
}
