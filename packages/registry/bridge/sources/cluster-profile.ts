import { z } from 'zod';
import { parseInput } from '#contract';
import type { Provider } from '#kube';
import type { KubeObject } from '#syncer';
import { groupBy } from '../../collections.ts';
import {
  cannotImport,
  type Entry,
  entryOf,
  type HubStrategy,
  type SourceContext,
} from './entry.ts';
import { kubeconfigIn, SECRETS } from './secret.ts';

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

const PROFILES = {
  apiVersion: ['multicluster.x-k8s.io/v1alpha1', 'multicluster.x-k8s.io/v1alpha2'],
  kind: 'ClusterProfile',
};

function progressOf(profile: KubeObject): Pick<Entry, 'wait'> {
  const { conditions = [] } = profileSchema.safeParse(profile).data?.status ?? {};
  const health = conditions.find(({ type }) => type === 'ControlPlaneHealthy');
  return health?.status === 'True' ? {} : { wait: 'Waiting for ControlPlaneHealthy to be True.' };
}

function fieldsOfSecret({ metadata }: KubeObject, consumer: string, found: KubeObject[]): object {
  const [secret, another] = found;
  if (secret && !another) return { kubeconfig: kubeconfigIn(secret, 'Config') };
  throw cannotImport(
    `${found.length} Secrets have the labels ${CONSUMER_LABEL}=${consumer} and ${PROFILE_LABEL}=${metadata.name}. Exactly one must.`,
  );
}

function fieldsOfOffer(profile: KubeObject, providers: Provider[]): object {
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
    taken ? cluster.extensions.find(({ name }) => name === EXTENSIONS[key])?.extension : undefined;
  return {
    credentialProvider: {
      name: provider.name,
      server: cluster.server,
      caData: cluster['certificate-authority-data'],
      tlsServerName: cluster['tls-server-name'],
      proxyUrl: cluster['proxy-url'],
      config: extension('config', provider.aws ?? provider.execConfig?.provideClusterInfo),
      args: extension('args', provider.profileSourcedCLIArgsPolicy !== 'Ignore'),
      env: extension('env', provider.profileSourcedEnvVarsPolicy !== 'Ignore'),
    },
  };
}

/** Takes each profile's credential from its consumer's Secret or, with no consumer, from a provider. */
export function clusterProfiles({ source, providers }: SourceContext): HubStrategy {
  const { consumer, labelSelector } = source;
  return {
    watches: [
      { resource: PROFILES, labelSelector },
      ...(consumer ? [{ resource: SECRETS, labelSelector: `${CONSUMER_LABEL}=${consumer}` }] : []),
    ],
    entriesOf([profiles = [], secrets = []]) {
      const byProfile = groupBy(secrets, ({ metadata }) => metadata.labels?.[PROFILE_LABEL]);
      return profiles.map((profile) => {
        const found = byProfile.get(profile.metadata.name) ?? [];
        return {
          ...entryOf(profile, ...found),
          ...progressOf(profile),
          read: () =>
            consumer ? fieldsOfSecret(profile, consumer, found) : fieldsOfOffer(profile, providers),
        };
      });
    },
  };
}
