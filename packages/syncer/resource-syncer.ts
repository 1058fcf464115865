import { once } from 'node:events';
import { parseSelector } from '#contract';
import { MissingNamespace } from './federator.ts';
import { Informer } from './informer.ts';
import {
  CLUSTER_ID_LABEL,
  keyOf,
  ORIGINATING_NAMESPACE_LABEL,
  withLabels,
  type KubeObject,
} from './objects.ts';
import { printError, sharedSignal } from './retry.ts';
import type { Operation, SyncerOptions, Transformed } from './syncer-options.ts';
import { WorkQueue } from './work-queue.ts';

export type * from './syncer-options.ts';

interface Step {
  operation: Operation;
  object: KubeObject;
  /** The object is a copy in the target, and needs no transform. */
  stale?: boolean;
}

function informerOf(options: SyncerOptions): Informer {
  if ('informer' in options) return options.informer;
  const {
    sourceClient: client,
    sourceNamespace: namespace,
    resource,
    labelSelector,
    fieldSelector,
  } = options;
  return new Informer({ client, namespace, resource, labelSelector, fieldSelector });
}

/**
 * Follows one type of resource in one cluster, and hands each change to a federator.
 *
 * @example
 * const resource = { apiVersion: 'v1', kind: 'ConfigMap' };
 * const syncer = new ResourceSyncer({
 *   name: 'settings',
 *   resource,
 *   sourceClient: hub,
 *   sourceNamespace: 'shop',
 *   federator: new ClusterFederator({ client: edge, resource, owner: 'settings' }),
 * });
 * await syncer.start(signal);
 */
export class ResourceSyncer {
  readonly #options: SyncerOptions;
  readonly #informer: Informer;
  /** What is yet to be done for each key, in order. */
  readonly #steps = new Map<string, Step[]>();
  readonly #errors = new Map<string, unknown>();
  #running: { signal: AbortSignal; queue: WorkQueue; ended: Promise<unknown> } | undefined;

  constructor(options: SyncerOptions) {
    this.#options = options;
    this.#informer = informerOf(options);
  }

  /** How many objects are not yet in step. */
  get pending(): number {
    return this.#steps.size;
  }

  /** By key, why the last attempt failed. */
  get errors(): ReadonlyMap<string, unknown> {
    return this.#errors;
  }

  /**
   * Starts syncing, which goes on until the signal aborts. By default it resolves after the first
   * list.
   *
   * @throws if the syncer was started before, or if the signal aborts or the informer stops before
   * it resolves
   */
  async start(stopping: AbortSignal): Promise<void> {
    if (this.#running) throw new Error('A syncer starts only once. Make another.');
    stopping.throwIfAborted();
    const {
      concurrency = 16,
      waitForCacheSync = true,
      resyncPeriod,
      onError = printError,
    } = this.#options;
    const signal = sharedSignal(stopping);
    const queue = new WorkQueue((key, requeues) => this.#work(key, requeues), concurrency, signal);
    const ended =
      'informer' in this.#options ? once(signal, 'abort') : this.#informer.run(signal, onError);
    this.#running = { signal, queue, ended };
    this.#informer.subscribe((before, after) => this.#onChange(before, after), signal);
    if (resyncPeriod) {
      const timer = setInterval(
        () => this.list().forEach((one) => this.#onChange(one, one)),
        resyncPeriod,
      );
      signal.addEventListener('abort', () => clearInterval(timer));
    }
    if (waitForCacheSync) await this.#untilListed();
  }

  /** Resolves once the signal has aborted and the work in hand has ended. */
  async stopped(): Promise<void> {
    const { ended, queue } = this.#started();
    await ended;
    await queue.drained();
  }

  get(name: string, namespace = this.#informer.options.namespace): KubeObject | undefined {
    return this.#informer.objects.get(keyOf({ name, namespace }));
  }

  list(): KubeObject[] {
    return [...this.#informer.objects.values()];
  }

  listBySelector(selector: string): KubeObject[] {
    const selects = parseSelector(selector);
    return this.list().filter(({ metadata }) => selects(metadata.labels ?? {}));
  }

  /** Replays an object as a create, if it exists. */
  requeue(name: string, namespace?: string): void {
    this.#onChange(undefined, this.get(name, namespace));
  }

  /**
   * Queues the deletion of each copy in the target whose source has gone.
   *
   * @throws if the syncer is not running, or the federator cannot list its copies
   */
  async reconcile(): Promise<void> {
    const { federator, shouldProcess } = this.#options;
    if (!federator.copies) throw new Error('reconcile needs a federator that lists its copies.');
    await this.#untilListed();
    for (const { object, source } of await federator.copies(this.#started().signal)) {
      const original = this.#informer.objects.get(source);
      if ((original && this.#shouldCopy(original)) || shouldProcess?.(object, 'delete') === false)
        continue;
      this.#enqueue(source, { operation: 'delete', object, stale: true });
    }
  }

  #started(): { signal: AbortSignal; queue: WorkQueue; ended: Promise<unknown> } {
    if (!this.#running) throw new Error('Start the syncer first.');
    return this.#running;
  }

  async #untilListed(): Promise<void> {
    const { signal, ended } = this.#started();
    await Promise.race([this.#informer.settled, ended]);
    signal.throwIfAborted();
    if (!this.#informer.listed) throw new Error('The informer stopped before its first list.');
  }

  #shouldCopy({ metadata }: KubeObject): boolean {
    const { direction = 'None', localClusterId } = this.#options;
    const clusterId = metadata.labels?.[CLUSTER_ID_LABEL];
    if (direction === 'LocalToRemote') return clusterId === undefined;
    if (direction === 'None' || !localClusterId) return true;
    return clusterId !== undefined && clusterId !== localClusterId;
  }

  #onChange(before: KubeObject | undefined, after: KubeObject | undefined): void {
    const { shouldProcess, resourcesEquivalent } = this.#options;
    const object = after ?? before;
    const write = before ? 'update' : 'create';
    const operation = after ? write : 'delete';
    if (!object || shouldProcess?.(object, operation) === false || !this.#shouldCopy(object))
      return;
    if (before && after && resourcesEquivalent?.(before, after)) return;
    this.#enqueue(keyOf(object.metadata), { operation, object });
  }

  /**
   * Queues a step. An update is merged into the create or update that waits before it, unless that
   * is the first step, which may be running.
   */
  #enqueue(key: string, step: Step): void {
    const steps = this.#steps.get(key) ?? [];
    const last = steps.length > 1 ? steps.at(-1) : undefined;
    if (step.operation === 'update' && last && last.operation !== 'delete')
      last.object = step.object;
    else steps.push(step);
    this.#steps.set(key, steps);
    this.#started().queue.add(key);
  }

  async #work(key: string, requeues: number): Promise<boolean> {
    const { signal, queue } = this.#started();
    const steps = this.#steps.get(key) ?? [];
    const [step] = steps;
    if (!step) return false;
    while (step.operation !== 'delete' && steps[1]?.operation === 'update') {
      step.object = steps.splice(1, 1)[0]?.object ?? step.object;
    }

    let again = true;
    try {
      again = await this.#perform(step, key, requeues);
      this.#errors.delete(key);
    } catch (error) {
      if (signal.aborted) return false;
      this.#errors.set(key, error);
      (this.#options.onError ?? printError)(error, key);
      if (error instanceof MissingNamespace)
        void error.appears.then((found) => found && queue.add(key));
    }
    // An object that could never be written must not hold up its own deletion.
    if (again && (step.operation === 'delete' || !steps[1] || steps[1].operation === 'update'))
      return true;
    steps.shift();
    if (steps.length > 0) queue.add(key);
    else this.#steps.delete(key);
    return false;
  }

  async #prepare({ object, operation, stale }: Step, requeues: number): Promise<Transformed> {
    if (stale) return { object };
    const { transform } = this.#options;
    const result = transform
      ? await transform(structuredClone(object), requeues, operation)
      : { object };
    const { namespace, labels: { [CLUSTER_ID_LABEL]: clusterId } = {} } = object.metadata;
    const labels = {
      ...(clusterId && { [CLUSTER_ID_LABEL]: clusterId }),
      ...(namespace &&
        !this.#informer.options.namespace && { [ORIGINATING_NAMESPACE_LABEL]: namespace }),
    };
    return { ...result, object: result?.object && withLabels(result.object, labels) };
  }

  /** Transforms an object and sends it to the federator. Resolves to whether to repeat the step. */
  async #perform(step: Step, source: string, requeues: number): Promise<boolean> {
    const { name, direction = 'None', federator, onSuccessfulSync, counter } = this.#options;
    const { operation } = step;
    const { object, requeue = false } = (await this.#prepare(step, requeues)) ?? {};
    if (!object) return requeue;
    const origin = { source, signal: this.#started().signal };
    await (operation === 'delete'
      ? federator.delete(object, origin)
      : federator.distribute(object, origin));
    counter?.inc({ direction, operation, syncer_name: name });
    return onSuccessfulSync?.(object, operation) === true || requeue;
  }
}
