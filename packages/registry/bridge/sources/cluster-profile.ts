import { z } from 'zod';
import { parseInput, type SourceState } from '#contract';
import type { Provider } from '#kube';
import type { KubeObject } from '#syncer';
import { cannotImport, secretSchema, type Strategy } from './strategy.ts';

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
      throw cannotImport(
        `${found.length} Secrets have the labels ${CONSUMER_LABEL}=${consumer} and ${PROFILE_LABEL}=${name}. Exactly one must.`,
      );
    }
    const { Config } = parseInput(secretSchema, found[0], 'Secret').data;
    if (!Config) throw cannotImport('Its Secret has no key Config. Put the kubeconfig there.');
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
      throw cannotImport(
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

/** Takes each profile's credential from its consumer's Secret or, with no consumer, from a provider. */
export const clusterProfileStrategy = (
  { consumer }: SourceState,
  providers: Provider[],
): Strategy => (consumer === undefined ? credentialProvider(providers) : labelledSecret(consumer));
