import { stringify } from 'yaml';
import { type Cluster, type Gateway, gatewayUrl } from '#contract';
import type { Principal } from '../access/principal.ts';
import { listClusters } from '../clusters/queries.ts';
import type { WithUnrecorded } from '../clusters/unrecorded.ts';
import type { Store } from '../store/parts.ts';

/** No cluster can have this name, since it is no DNS label. */
const HUB = 'rollcall:hub';

/** The clusters that match both a selector and the token's own. */
export async function listWithinReach(
  parts: Pick<Store, 'db' | 'limiters'> & WithUnrecorded,
  principal: Principal,
  selector = '',
): Promise<Cluster[]> {
  const both = [principal.selector, selector.trim()].filter(Boolean).join();
  return (await listClusters(parts, principal.org, { selector: both })).clusters;
}

/** Without a default cluster the current context is the hub, where no command can do harm. */
export function fleetKubeconfig(gateway: Gateway, clusters: Cluster[], token: string): string {
  const user = `rollcall:${gateway.org}`;
  const targets = [
    { name: HUB, server: gateway.url, namespace: gateway.org },
    ...clusters.map(({ name, namespaces }) => ({
      name,
      server: gatewayUrl(gateway, name),
      namespace: namespaces[0],
    })),
  ];
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': clusters.find((cluster) => cluster.default)?.name ?? HUB,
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
