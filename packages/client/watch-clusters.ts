import type { KubeConfig } from '@kubernetes/client-node';
import { conditionOf, isClusterEvent, parseSelector, type LoggedCluster } from '#contract';
import type { RollcallClient } from './client.ts';
import { followFleet, type FollowOptions } from './follow-fleet.ts';
import { gatewayConfig } from './get-config.ts';
import { pause } from './transport.ts';

export interface Engagement {
  cluster: LoggedCluster;
  /** A configuration that reaches the cluster through the gateway. */
  config: KubeConfig;
  /** Aborts when the cluster is removed or leaves the selector, or its connection changes. */
  signal: AbortSignal;
}

export interface WatchClustersOptions extends FollowOptions {
  selector?: string;
  /** Starts the work on one cluster. If it fails, its signal aborts and it is called again later. */
  engage: (engagement: Engagement) => void | Promise<void>;
  /** Called each time `engage` fails. By default the error is printed. */
  onError?: (error: unknown, cluster: LoggedCluster) => void;
}

const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 30_000;

const connectionOf = ({ uid, endpoint, credential, namespaces }: LoggedCluster): string =>
  [uid, endpoint, credential.generation, ...namespaces].join(' ');

const printError = (error: unknown, { name }: LoggedCluster): void =>
  console.error(`Cannot engage ${name}:`, error);

/**
 * Calls `engage` for each cluster that the token can reach, once it is Ready. An outage does not
 * end the engagement. Resolves when `signal` aborts, after aborting every cluster's signal.
 *
 * @example
 * await watchClusters(client, {
 *   selector: 'env=prod',
 *   signal: stop.signal,
 *   engage: ({ cluster, config, signal }) => runController(cluster.name, config, signal),
 * });
 * @throws RollcallError if the selector is malformed, or as `followFleet` does
 */
export async function watchClusters(
  client: RollcallClient,
  { selector = '', engage, onError = printError, ...options }: WatchClustersOptions,
): Promise<void> {
  const [gateway, caller] = await Promise.all([
    client.call('getGateway', {}),
    client.call('whoami', {}),
  ]);
  const selectors = [selector, caller.selector].map(parseSelector);
  const engaged = new Map<string, { connection: string; release: AbortController }>();

  async function engageWithRetry(cluster: LoggedCluster, released: AbortSignal): Promise<void> {
    const config = await gatewayConfig(client, gateway, cluster);
    for (let delay = FIRST_RETRY_MS; !released.aborted; delay = Math.min(2 * delay, MAX_RETRY_MS)) {
      const attempt = new AbortController();
      released.addEventListener('abort', () => attempt.abort(), { signal: attempt.signal });
      try {
        return await engage({ cluster, config, signal: attempt.signal });
      } catch (error) {
        if (!released.aborted) onError(error, cluster);
        attempt.abort();
        await pause(delay, released);
      }
    }
  }

  function reconcile(name: string, cluster?: LoggedCluster): void {
    const wanted = cluster && selectors.every((selects) => selects(cluster.labels));
    const connection = wanted ? connectionOf(cluster) : undefined;
    if (engaged.get(name)?.connection === connection) return;
    engaged.get(name)?.release.abort();
    engaged.delete(name);
    if (!cluster || !connection || conditionOf(cluster, 'Ready')?.status !== 'True') return;
    const release = new AbortController();
    engaged.set(name, { connection, release });
    void engageWithRetry(cluster, release.signal);
  }

  try {
    for await (const { fleet, event } of followFleet(client, options)) {
      if (event && isClusterEvent(event)) reconcile(event.cluster, fleet.get(event.cluster));
      if (event) continue;
      for (const name of [...engaged.keys(), ...fleet.keys()]) reconcile(name, fleet.get(name));
    }
  } finally {
    for (const name of [...engaged.keys()]) reconcile(name);
  }
}
