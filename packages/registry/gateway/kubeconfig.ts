import { stringify } from 'yaml';
import {
  type Cluster,
  commonNamespaces,
  type Gateway,
  gatewayUrl,
  HUB_CONTEXT,
  joinSelectors,
} from '#contract';
import type { Principal } from '../access/principal.ts';
import { reachOf } from '../access/rights.ts';
import { listClusters } from '../clusters/queries.ts';
import type { WithUnrecorded } from '../clusters/unrecorded.ts';
import type { Store } from '../store/parts.ts';
import { opens } from './rules.ts';

type Parts = Pick<Store, 'db' | 'limiters'> & WithUnrecorded;

/** The clusters that a selector and the caller's base rights cover, each with the namespaces left to those. */
export async function listWithinReach(
  parts: Parts,
  principal: Principal,
  selector?: string,
): Promise<Cluster[]> {
  const query = { selector: joinSelectors(reachOf(principal), selector) };
  return (await listClusters(parts, principal.org, query)).clusters.flatMap((cluster) => {
    const namespaces = commonNamespaces(principal.namespaces, cluster.namespaces);
    return namespaces ? { ...cluster, namespaces } : [];
  });
}

/** The clusters of a caller's kubeconfig. A person gets only those that some rights of theirs open. */
export async function listUsable(
  parts: Parts,
  principal: Principal,
  selector?: string,
): Promise<Cluster[]> {
  const clusters = await listWithinReach(parts, principal, selector);
  if (!principal.groups) return clusters;
  const writersFirst = principal.held.toSorted(
    (one, other) => Number(other.gateway === 'write') - Number(one.gateway === 'write'),
  );
  return clusters.flatMap((cluster) => {
    const lists = writersFirst
      .filter((rights) => opens(rights, cluster))
      .map((rights) => commonNamespaces(rights.namespaces, cluster.namespaces) ?? []);
    const namespaces = lists.some((list) => list.length === 0) ? [] : [...new Set(lists.flat())];
    return lists.length > 0 ? { ...cluster, namespaces } : [];
  });
}

/** Without a default cluster the current context is the hub, where no command can do harm. */
export function fleetKubeconfig(gateway: Gateway, clusters: Cluster[], token: string): string {
  const user = `rollcall:${gateway.org}`;
  const targets = [
    { name: HUB_CONTEXT, server: gateway.url, namespace: gateway.org },
    ...clusters.map(({ name, namespaces }) => ({
      name,
      server: gatewayUrl(gateway, name),
      namespace: namespaces[0],
    })),
  ];
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': clusters.find((cluster) => cluster.default)?.name ?? HUB_CONTEXT,
    users: [{ name: user, user: { token } }],
    contexts: targets.map(({ name, namespace }) => ({
      name,
      context: { cluster: name, user, namespace },
    })),
    clusters: targets.map(({ name, server }) => ({
      name,
      cluster: { server, 'certificate-authority-data': gateway.caData },
    })),
  };
  // kubectl reads YAML 1.1, where a cluster named "no" must be quoted.
  return stringify(kubeconfig, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false });
}
