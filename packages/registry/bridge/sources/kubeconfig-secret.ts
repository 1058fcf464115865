import { toDnsLabel } from '#contract';
import { entryOf, type HubStrategy, type SourceContext } from './entry.ts';
import { fieldsOfKubeconfig } from './plugins.ts';
import { kubeconfigIn, SECRETS } from './secret.ts';

/** Any Secrets that hold a kubeconfig. Each cluster is named after its Secret, less `-kubeconfig`. */
export const kubeconfigSecrets = ({ source, providers }: SourceContext): HubStrategy => ({
  watches: [{ resource: SECRETS, labelSelector: source.labelSelector }],
  entriesOf: ([secrets = []]) =>
    secrets.map((secret) => ({
      ...entryOf(secret),
      name: toDnsLabel(secret.metadata.name.replace(/(-admin)?-kubeconfig$/, '')) ?? '',
      read: () => fieldsOfKubeconfig(providers, kubeconfigIn(secret, source.key ?? '')),
    })),
});
