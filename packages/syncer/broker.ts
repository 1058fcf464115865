import { ClusterFederator, ownerFor } from './federator.ts';
import { CLUSTER_ID_LABEL, ORIGINATING_NAMESPACE_LABEL } from './objects.ts';
import { ResourceSyncer } from './resource-syncer.ts';
import type { ResourceType } from './resources.ts';
import { printError, untilDone } from './retry.ts';
import type { ClusterClient } from './send.ts';
import type { Behaviour, Source } from './syncer-options.ts';

type DirectionOptions = Behaviour & Pick<Source, 'labelSelector' | 'fieldSelector'>;

export interface BrokerOptions {
  localClusterId: string;
  localClient: ClusterClient;
  /**
   * The local namespace to share. Without it all are shared, and an object arrives in the namespace
   * that it came from.
   */
  localNamespace?: string;
  brokerClient: ClusterClient;
  brokerNamespace: string;
  resources: {
    resource: ResourceType;
    toBroker?: DirectionOptions;
    fromBroker?: DirectionOptions;
  }[];
  /** The error handler for each direction that has none of its own. */
  onError?: Behaviour['onError'];
}

/** Puts an object from the broker's one namespace back into its own, before any other transform. */
const restoreNamespace =
  (transform: Behaviour['transform']): Behaviour['transform'] =>
  (object, ...rest) => {
    const { metadata } = object;
    metadata.namespace = metadata.labels?.[ORIGINATING_NAMESPACE_LABEL] ?? metadata.namespace;
    return transform ? transform(object, ...rest) : { object };
  };

/**
 * Shares resources with other clusters through one namespace of a broker cluster that all can
 * reach. Each copy is labelled with its cluster's id, so it is never sent back to where it came
 * from.
 *
 * @example
 * const broker = new Broker({
 *   localClusterId: 'east',
 *   localClient: east,
 *   localNamespace: 'shop',
 *   brokerClient: hub,
 *   brokerNamespace: 'broker',
 *   resources: [{ resource: { apiVersion: 'v1', kind: 'ConfigMap' } }],
 * });
 * await broker.start(signal);
 */
export class Broker {
  /** The two syncers of each resource, in the order given. */
  readonly syncers: { toBroker: ResourceSyncer; fromBroker: ResourceSyncer }[];
  readonly #onError: (error: unknown) => void;

  constructor(options: BrokerOptions) {
    const { localClusterId, localClient, localNamespace, brokerClient, brokerNamespace } = options;
    const { onError = printError } = options;
    this.#onError = onError;
    // Each direction has its own owner label, since the broker may be the local cluster itself.
    const inboundOwner = ownerFor(localClusterId, brokerNamespace);
    this.syncers = options.resources.map(({ resource, toBroker, fromBroker }) => {
      const common = { resource, localClusterId, onError };
      const labels = {
        [CLUSTER_ID_LABEL]: localClusterId,
        ...(localNamespace && { [ORIGINATING_NAMESPACE_LABEL]: localNamespace }),
      };
      return {
        toBroker: new ResourceSyncer({
          ...common,
          ...toBroker,
          name: `${resource.kind} to the broker`,
          direction: 'LocalToRemote',
          sourceClient: localClient,
          sourceNamespace: localNamespace,
          federator: new ClusterFederator({
            resource,
            owner: localClusterId,
            client: brokerClient,
            namespace: brokerNamespace,
            labels,
          }),
        }),
        fromBroker: new ResourceSyncer({
          ...common,
          ...fromBroker,
          name: `${resource.kind} from the broker`,
          direction: 'RemoteToLocal',
          sourceClient: brokerClient,
          sourceNamespace: brokerNamespace,
          transform: localNamespace
            ? fromBroker?.transform
            : restoreNamespace(fromBroker?.transform),
          federator: new ClusterFederator({
            resource,
            owner: inboundOwner,
            client: localClient,
            namespace: localNamespace,
          }),
        }),
      };
    });
  }

  get #all(): ResourceSyncer[] {
    return this.syncers.flatMap(({ toBroker, fromBroker }) => [toBroker, fromBroker]);
  }

  /**
   * Starts both directions, and resolves once each side is reconciled against the other. Syncing
   * goes on until the signal aborts.
   *
   * @throws as `ResourceSyncer.start` does
   */
  async start(signal: AbortSignal): Promise<void> {
    await Promise.all(
      this.#all.map(async (syncer) => {
        await syncer.start(signal);
        await untilDone(() => syncer.reconcile(), this.#onError, signal);
      }),
    );
  }

  async stopped(): Promise<void> {
    await Promise.all(this.#all.map((syncer) => syncer.stopped()));
  }
}
