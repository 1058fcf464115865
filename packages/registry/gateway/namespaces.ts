import pMap from 'p-map';
import type { Cluster, ClusterNamespaces, NamespaceQuery } from '#contract';
import { listNamespaces } from '#kube';
import type { Principal } from '../access/principal.ts';
import { openCredential } from '../clusters/credential.ts';
import { withLink } from '../clusters/examine.ts';
import { probeTiming } from '../health/probe-timing.ts';
import type { Registry } from '../registry.ts';
import { listWithinReach } from './kubeconfig.ts';

const CLUSTERS_AT_ONCE = 16;

/** A bounded cluster is asked only about its own namespaces, which its credential may be unable to read. */
function namesToAsk(
  { namespaces }: Cluster,
  name?: string,
): { names: string[]; trusted: boolean } | undefined {
  if (namespaces.length === 0) return name ? { names: [name], trusted: false } : undefined;
  return { names: namespaces.filter((bound) => bound === (name ?? bound)), trusted: true };
}

async function namespacesOf(
  registry: Registry,
  cluster: Cluster,
  wanted?: string,
): Promise<ClusterNamespaces> {
  const { name, org, probe } = cluster;
  const opened = await openCredential(registry, cluster);
  if ('problem' in opened) return { name, error: `CredentialUnavailable: ${opened.problem}` };
  const { timeoutMs } = probeTiming(registry.settings, probe);
  const outcome = await withLink(registry, org, opened.value.connection, (link) =>
    listNamespaces(link, timeoutMs, namesToAsk(cluster, wanted)),
  );
  return outcome.reason === 'Healthy'
    ? { name, namespaces: outcome.namespaces }
    : { name, error: `${outcome.reason}: ${outcome.message}` };
}

export async function listFleetNamespaces(
  registry: Registry,
  principal: Principal,
  { selector, name }: NamespaceQuery,
  signal: AbortSignal,
): Promise<ClusterNamespaces[]> {
  const clusters = await listWithinReach(registry, principal, selector);
  return pMap(clusters, (cluster) => namespacesOf(registry, cluster, name), {
    concurrency: CLUSTERS_AT_ONCE,
    signal,
  });
}
