import type { SourceKind, SourceState } from '#contract';
import { checkAwsUse } from '#kube';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { unknownCluster } from '../clusters/queries.ts';
import type { Connector } from '../connect/connector.ts';
import type { WithSettings } from '../store/parts.ts';
import { senderTo } from './sender.ts';
import { argoCd } from './sources/argo-cd.ts';
import { clusterApi } from './sources/cluster-api.ts';
import { clusterProfiles } from './sources/cluster-profile.ts';
import { clusterRegistry } from './sources/cluster-registry.ts';
import { eksListing } from './sources/eks.ts';
import type { HubStrategy, Listing, SourceContext } from './sources/entry.ts';
import { hubListing } from './sources/hub-listing.ts';
import { kubeconfigSecrets } from './sources/kubeconfig-secret.ts';

const hubStrategies: Record<Exclude<SourceKind, 'EKS'>, (context: SourceContext) => HubStrategy> = {
  ClusterProfile: clusterProfiles,
  Cluster: clusterRegistry,
  ArgoCD: argoCd,
  ClusterAPI: clusterApi,
  Kubeconfig: kubeconfigSecrets,
};

/** The list that a source follows. `hub` is the cluster that it names, if it names one. */
export function listingFor(
  parts: Connector & WithSettings & { publicUrl: string },
  org: string,
  source: SourceState,
  hub: ClusterState | undefined,
): Listing {
  const providers = parts.credentialResolver.providersOf(org);
  if (source.kind === 'EKS') {
    const { provider: name = '', roleArn } = source;
    const checkAllowed = (): void => checkAwsUse(providers, { org, name, roleArn });
    return eksListing(source, parts.settings.cloudListInterval, checkAllowed);
  }
  if (!hub) throw unknownCluster(source.cluster);
  const strategy = hubStrategies[source.kind]({ source, providers, publicUrl: parts.publicUrl });
  return hubListing(strategy, senderTo(parts, hub), source.namespace);
}
