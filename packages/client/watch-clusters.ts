import type { KubeConfig } from '@kubernetes/client-node';
import { conditionOf, isClusterEvent, parseSelector, type LoggedCluster } from '#contract';
import type { RollcallClient } from './client.ts';
import { followFleet, type FollowOptions } from './follow-fleet.ts';
import { configThrough } from './get-config.ts';
import { pause } from './transport.ts';

export interface Engagement {
  cluster: LoggedCluster;
  /** Goes through the gateway. */
  config: KubeConfig;
  /** Aborts when the cluster is removed or leaves the selector, or its connection changes. */
  signal: AbortSignal;
}

export interface WatchClustersOptions extends FollowOptions {
  selector?: string;
  /** Starts the work on one cluster. If it fails, its signal aborts and it is called again later. */
  engage: (engagement: Engagement) => void | Promise<void>;
  /** Told of each such failure. By default it is printed. */
  onError?: (error: unknown, cluster: LoggedCluster) => void;
}

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 30_000;

const connectionOf = ({ uid, endpoint, credential, namespaces }: LoggedCluster): string =>
  [uid, endpoint, credential.generation, ...namespaces].join(' ');

const printError = (error: unknown, { name }: LoggedCluster): void =>
  console.error(`Cannot engage ${name}:`, error);

/**
 * Engages each cluster within the token's reach once it is Ready, and keeps it through an outage.
 * Resolves when `signal` aborts, with every cluster let go.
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

  async function hold(cluster: LoggedCluster, released: AbortSignal): Promise<void> {
    const config = await configThrough(client, gateway, cluster);
    for (
      let delay = FIRST_RETRY_MS;
      !released.aborted;
      delay = Math.min(2 * delay, LAST_RETRY_MS)
    ) {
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

  function review(name: string, cluster?: LoggedCluster): void {
    const wanted = cluster && selectors.every((selects) => selects(cluster.labels));
    const connection = wanted ? connectionOf(cluster) : undefined;
    if (engaged.get(name)?.connection === connection) return;
    engaged.get(name)?.release.abort();
    engaged.delete(name);
    if (!cluster || !connection || conditionOf(cluster, 'Ready')?.status !== 'True') return;
    const release = new AbortController();
    engaged.set(name, { connection, release });
    void hold(cluster, release.signal);
  }

  try {
    for await (const { fleet, event } of followFleet(client, options)) {
      if (event && isClusterEvent(event)) review(event.cluster, fleet.get(event.cluster));
      if (event) continue;
      for (const name of [...engaged.keys(), ...fleet.keys()]) review(name, fleet.get(name));
    }
  } finally {
    for (const name of [...engaged.keys()]) review(name);
  }
}
