import type { SyncStatus, SyncTarget } from '#contract';
import type { Registry } from '#registry';
import { type BridgeOf, senderTo } from '#registry/bridge';
import { type ClusterState, followClusters } from '#registry/clusters';
import { Informer, type KubeObject, OWNER_LABEL, ResourceSyncer, untilDone } from '#syncer';
import { outageOf, Targets, targetState } from './targets.ts';
import { accessKeyOf, describe, FIRST_LIST, requireOrigin, type Task } from './task.ts';

/** A copy that someone changed or deleted in a target is put right this often. */
const RESYNC_MS = 10 * 60_000;
const PROBLEMS_SHOWN = 20;

/**
 * Whether an object is excluded from every sync. Copying a copy could loop, and the other two kinds
 * hold a cluster's own credentials and CA.
 */
const isNeverCopied = ({ kind, type, metadata }: KubeObject): boolean =>
  metadata.labels?.[OWNER_LABEL] !== undefined ||
  (kind === 'Secret' && type === 'kubernetes.io/service-account-token') ||
  (kind === 'ConfigMap' && metadata.name === 'kube-root-ca.crt');

/** Why a sync's view of its source cannot be trusted, if it cannot. */
function informerProblem(informer?: Informer): Pick<SyncStatus, 'state' | 'message'> | undefined {
  if (informer?.error !== undefined) return { state: 'failing', message: describe(informer.error) };
  return informer?.listed ? undefined : FIRST_LIST;
}

interface Target {
  status: () => SyncTarget;
  /** Present while a syncer runs. */
  running?: { accessKey: string; stop: AbortController };
}

/** Runs a sync: one watch on the source, and a syncer for each target that is up. */
export class SyncRunner implements Task {
  readonly #registry: Registry;
  readonly #sync: BridgeOf<'sync'>;
  readonly #targets: Targets;
  readonly #byName = new Map<string, Target>();
  #informer: Informer | undefined;

  constructor(registry: Registry, sync: BridgeOf<'sync'>) {
    this.#registry = registry;
    this.#sync = sync;
    this.#targets = new Targets(registry, sync);
    // Former targets still hold copies, which a prune must find.
    for (const { cluster } of sync.status?.targets ?? []) {
      this.#byName.set(cluster, { status: () => targetState(cluster, 'syncing') });
    }
  }

  async run(signal: AbortSignal): Promise<void> {
    const { resource, source } = this.#sync.state;
    const { cluster, ...selection } = source;
    let origin: ClusterState | undefined;
    signal.addEventListener('abort', () =>
      this.#byName.forEach(({ running }) => running?.stop.abort()),
    );
    for await (const { fleet, names } of followClusters(this.#registry, this.#sync.org, signal)) {
      signal.throwIfAborted();
      const touched = origin ? names : [...names, ...this.#byName.keys()];
      origin = requireOrigin(fleet, cluster, origin);
      if (!this.#informer) {
        this.#informer = new Informer({
          ...selection,
          resource,
          client: senderTo(this.#registry, origin),
        });
        void this.#informer.run(signal);
      }
      for (const name of touched) this.#reconcileTarget(name, fleet.get(name), this.#informer);
    }
  }

  status(): SyncStatus {
    const targets = [...this.#byName.keys()]
      .sort()
      .flatMap((name) => this.#byName.get(name)?.status() ?? []);
    const behind = targets.filter(
      ({ state }) => state === 'failing' || state === 'unreachable',
    ).length;
    const progress = targets.some(({ state }) => state === 'syncing') ? 'waiting' : 'ok';
    return {
      state: behind > 0 ? 'failing' : progress,
      message:
        behind > 0 ? `${behind} of ${targets.length} targets cannot be brought in step.` : '',
      ...informerProblem(this.#informer),
      targets,
    };
  }

  #reconcileTarget(name: string, cluster: ClusterState | undefined, informer: Informer): void {
    const known = this.#byName.get(name);
    const wanted = cluster && this.#targets.includes(cluster);
    const outage = wanted ? outageOf(cluster) : undefined;
    if (wanted && !outage && known?.running?.accessKey === accessKeyOf(cluster)) return;
    known?.running?.stop.abort();
    if (!cluster) this.#byName.delete(name);
    else if (wanted && !outage) this.#byName.set(name, this.#start(cluster, informer));
    else if (wanted || known)
      this.#byName.set(name, { status: () => outage ?? targetState(name, 'left') });
  }

  #start(cluster: ClusterState, informer: Informer): Target {
    const { name, source, target } = this.#sync.state;
    // Objects outside the target's allowed namespaces are skipped. But if all copies go to one
    // namespace and that is not allowed, the write fails and the error is shown.
    const allowedNamespaces = (target.namespace ?? source.namespace) ? [] : cluster.namespaces;
    const isWithin = ({ metadata }: KubeObject): boolean =>
      allowedNamespaces.length === 0 ||
      metadata.namespace === undefined ||
      allowedNamespaces.includes(metadata.namespace);
    const syncer = new ResourceSyncer({
      name,
      informer,
      federator: this.#targets.federatorFor(cluster),
      shouldProcess: (object, operation) =>
        isWithin(object) && (operation === 'delete' || !isNeverCopied(object)),
      waitForCacheSync: false,
      resyncPeriod: RESYNC_MS,
      onError: () => {},
    });

    const stop = new AbortController();
    let reconciled = false;
    let message = '';
    async function begin(): Promise<void> {
      await syncer.start(stop.signal);
      await untilDone(
        () => syncer.reconcile(),
        (error) => (message = describe(error)),
        stop.signal,
      );
      reconciled = true;
      message = '';
    }
    void begin();

    function status(): SyncTarget {
      const { pending, errors } = syncer;
      const problems = [...errors]
        .slice(0, PROBLEMS_SHOWN)
        .map(([key, error]) => ({ object: describe(key), message: describe(error) }));
      const progress = reconciled && pending === 0 ? 'synced' : 'syncing';
      const state = message || errors.size > 0 ? 'failing' : progress;
      return { cluster: cluster.name, state, message, pending, problems };
    }
    return { status, running: { accessKey: accessKeyOf(cluster), stop } };
  }
}
