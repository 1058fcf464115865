import { Semaphore } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import {
  type Cluster,
  type ClusterNamespaces,
  type NamespaceQuery,
  RollcallError,
} from '#contract';
import { listNamespaces } from '#kube';
import type { Principal } from '../access/principal.ts';
import type { WithUnrecorded } from '../clusters/unrecorded.ts';
import type { Connector } from '../connect/connector.ts';
import type { GatewayRequest } from '../connect/request-rules.ts';
import { withClient } from '../connect/with-client.ts';
import { probeTiming } from '../health/probe-timing.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import { listUsable, listWithinReach } from './kubeconfig.ts';
import type { AccessRecorder } from './record-access.ts';

/** For each org, over all its calls. */
const CLUSTERS_AT_ONCE = 16;
const CALLS_AT_ONCE = 32;
/** For each token with `gateway: none`. */
const CALLS_A_MINUTE = 20;

/** A bounded cluster is asked only about its own namespaces, which its credential may be unable to read. */
function namesToAsk(
  { namespaces }: Cluster,
  name?: string,
): { names: string[]; trusted: boolean } | undefined {
  if (namespaces.length === 0) return name ? { names: [name], trusted: false } : undefined;
  return { names: namespaces.filter((bound) => bound === (name ?? bound)), trusted: true };
}

async function namespacesOf(
  parts: Connector & WithSettings,
  cluster: Cluster,
  wanted?: string,
): Promise<ClusterNamespaces> {
  const { name, probe } = cluster;
  const { timeoutMs } = probeTiming(parts.settings, probe);
  const outcome = await withClient(parts, cluster, (client) =>
    listNamespaces(client, timeoutMs, namesToAsk(cluster, wanted)),
  );
  return outcome.reason === 'Healthy'
    ? { name, namespaces: outcome.namespaces }
    : { name, error: `${outcome.reason}: ${outcome.message}` };
}

function readOf(name: string | undefined): GatewayRequest {
  const path = `/api/v1/namespaces${name ? `/${name}` : ''}`;
  return { method: 'GET', upgrade: false, path, group: '', resource: 'namespaces', name };
}

/** Asks clusters for their namespaces, within bounds that hold however many callers there are. */
export class NamespaceLister {
  readonly #parts: Pick<Store, 'limiters'> & Connector & WithSettings & WithUnrecorded;
  readonly #recorder: AccessRecorder;
  readonly #orgs = new Map<string, { calls: number; dials: Semaphore }>();
  /** The calls in this minute of each token that cannot dial through the gateway anyway. */
  readonly #counts = new LRUCache<string, number>({ max: 100_000, ttl: 60_000, noUpdateTTL: true });

  constructor(
    parts: Pick<Store, 'limiters'> & Connector & WithSettings & WithUnrecorded,
    recorder: AccessRecorder,
  ) {
    this.#parts = parts;
    this.#recorder = recorder;
  }

  /**
   * Records a read of each cluster, and then asks it.
   * @throws `rate_limited` past the bounds
   */
  async list(
    principal: Principal,
    { selector, name }: NamespaceQuery,
    signal: AbortSignal,
  ): Promise<ClusterNamespaces[]> {
    const parts = this.#parts;
    const org = this.#orgs.get(principal.org) ?? {
      calls: 0,
      dials: new Semaphore(CLUSTERS_AT_ONCE),
    };
    if (org.calls >= CALLS_AT_ONCE) {
      throw new RollcallError(
        'rate_limited',
        `This org is listing namespaces ${CALLS_AT_ONCE} times at once. Wait for those calls.`,
      );
    }
    if (principal.held.every(({ gateway }) => gateway === 'none')) this.#count(principal);
    this.#orgs.set(principal.org, org);
    org.calls += 1;
    try {
      // Any viewer may ask any cluster, unless merely signing in has made them one.
      const list = principal.isUnlisted ? listUsable : listWithinReach;
      const clusters = await list(parts, principal, selector);
      await Promise.all(
        clusters.map((cluster) => this.#recorder.record(principal, cluster, readOf(name))),
      );
      const ask = (cluster: Cluster) =>
        org.dials.runExclusive(() => {
          signal.throwIfAborted();
          return namespacesOf(parts, cluster, name);
        });
      return await pMap(clusters, ask, { concurrency: CLUSTERS_AT_ONCE, signal });
    } finally {
      org.calls -= 1;
    }
  }

  #count({ org, actor }: Principal): void {
    const key = `${org} ${actor}`;
    const calls = this.#counts.get(key) ?? 0;
    if (calls >= CALLS_A_MINUTE) {
      throw new RollcallError(
        'rate_limited',
        `A token without gateway access may list namespaces ${CALLS_A_MINUTE} times a minute. ` +
          'Slow down, or ask an admin for one with gateway read.',
      );
    }
    this.#counts.set(key, calls + 1);
  }
}
