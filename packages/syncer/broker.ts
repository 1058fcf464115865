import { ClusterFederator, ownerFor } from './federator.ts';
import { CLUSTER_ID_LABEL, ORIGINATING_NAMESPACE_LABEL } from './objects.ts';
import { ResourceSyncer } from './resource-syncer.ts';
import type { ResourceType } from './resources.ts';
import { printError, untilDone } from './retry.ts';
import type { ClusterClient } from './send.ts';
import type { Behaviour, Source } from './syncer-options.ts';

type Way = Behaviour & Pick<Source, 'labelSelector' | 'fieldSelector'>;

export interface BrokerOptions {
  localClusterId: string;
  localClient: ClusterClient;
  /** Without it, all namespaces; an object then arrives in the one that it came from. */
  localNamespace?: string;
  brokerClient: ClusterClient;
  brokerNamespace: string;
  resources: { resource: ResourceType; toBroker?: Way; fromBroker?: Way }[];
  /** For the ways that have none of their own. */
  onError?: Behaviour['onError'];
}

/** Puts an object from the broker's one namespace back into its own, before any other transform. */
const towardLocal =
  (transform: Behaviour['transform']): Behaviour['transform'] =>
  (object, ...rest) => {
    const { metadata } = object;
    metadata.namespace = metadata.labels?.[ORIGINATING_NAMESPACE_LABEL] ?? metadata.namespace;
    return transform ? transform(object, ...rest) : { object };
  };

/**
 * Shares resources with other clusters through a namespace of one that all can reach. Each copy
 * carries its cluster's id and neither way takes its own kind, so nothing echoes.
 */
export class Broker {
  /** For each resource, in the order given. */
  readonly syncers: { toBroker: ResourceSyncer; fromBroker: ResourceSyncer }[];
  readonly #onError: (error: unknown) => void;

  constructor(options: BrokerOptions) {
    const { localClusterId, localClient, localNamespace, brokerClient, brokerNamespace } = options;
    const { onError = printError } = options;
    this.#onError = onError;
    // The two ways own their copies apart, since the broker may be this very cluster.
    const arrivals = ownerFor(localClusterId, brokerNamespace);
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
          transform: localNamespace ? fromBroker?.transform : towardLocal(fromBroker?.transform),
          federator: new ClusterFederator({
            resource,
            owner: arrivals,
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

  /** Starts both ways, and reconciles each side against the other. Runs until the signal aborts. */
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
