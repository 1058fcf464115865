import { Semaphore } from 'async-mutex';
import { conditionOf, parseSelector, type SyncTarget } from '#contract';
import type { Registry } from '#registry';
import { type BridgeOf, ownerOf, senderTo } from '#registry/bridge';
import type { ClusterState } from '#registry/clusters';
import { ClusterFederator } from '#syncer';

/** The limit across all of a sync's targets, so that thousands do not start TLS at once. */
const REQUESTS_AT_ONCE = 64;

export const targetState = (
  cluster: string,
  state: SyncTarget['state'],
  message = '',
): SyncTarget => ({
  cluster,
  state,
  message,
  pending: 0,
  problems: [],
});

/** The state of a target that is not Ready, and so is left alone until it is. */
export function outageOf(cluster: ClusterState): SyncTarget | undefined {
  const ready = conditionOf(cluster, 'Ready');
  return ready?.status === 'False'
    ? targetState(cluster.name, 'unreachable', ready.reason)
    : undefined;
}

/** Which clusters a sync writes to, and how. */
export class Targets {
  readonly #registry: Registry;
  readonly #sync: BridgeOf<'sync'>;
  readonly #selects: ReturnType<typeof parseSelector>;
  readonly #semaphore = new Semaphore(REQUESTS_AT_ONCE);

  constructor(registry: Registry, sync: BridgeOf<'sync'>) {
    this.#registry = registry;
    this.#sync = sync;
    this.#selects = parseSelector(sync.state.target.selector);
  }

  /**
   * Whether a cluster is a target. The source cluster is one only if the sync copies from one of
   * its namespaces to another.
   */
  includes({ name, labels }: ClusterState): boolean {
    const { source, target } = this.#sync.state;
    const moves = source.namespace && target.namespace && source.namespace !== target.namespace;
    return this.#selects(labels) && (name !== source.cluster || Boolean(moves));
  }

  /** The federator that writes to a target. */
  federatorFor(cluster: ClusterState): ClusterFederator {
    const { resource, source, target } = this.#sync.state;
    const send = senderTo(this.#registry, cluster);
    return new ClusterFederator({
      client: (request) => this.#semaphore.runExclusive(() => send(request)),
      resource,
      owner: ownerOf(this.#sync.org, this.#sync.state),
      namespace: target.namespace ?? source.namespace,
      namespaces: cluster.namespaces.length > 0 ? cluster.namespaces : undefined,
    });
  }
}
