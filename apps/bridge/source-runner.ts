import { createHash } from 'node:crypto';
import { parseInput, registrationSchema, type SourceStatus } from '#contract';
import type { Registry } from '#registry';
import { type BridgeOf, senderTo, type Strategy, strategyFor } from '#registry/bridge';
import { type ClusterState, type Fleet, followClusters } from '#registry/clusters';
import { dropImported, importCluster } from '#registry/lifecycle';
import { Informer, keyOf, type KubeObject, WorkQueue } from '#syncer';
import { informerProblem, describe, requireOrigin, type Task } from './task.ts';

const CLUSTERS_AT_ONCE = 8;

function setAt<Value>(index: Map<string, Set<Value>>, key: string): Set<Value> {
  const values = index.get(key) ?? new Set();
  index.set(key, values);
  return values;
}

/** Keeps the registry in step with the objects in one namespace of a hub. */
export class SourceRunner implements Task {
  readonly #registry: Registry;
  readonly #source: BridgeOf<'source'>;
  readonly #strategy: Strategy;
  #fleet: Fleet = new Map();
  /** The informer of the objects and, if the strategy uses Secrets, theirs after it. */
  #informers: Informer[] = [];
  #queue: WorkQueue | undefined;
  /**
   * The Secrets, and the names of the objects that use them. Both are indexed by the strategy's
   * key.
   */
  readonly #secrets = new Map<string, Set<KubeObject>>();
  readonly #objectsBySecret = new Map<string, Set<string>>();
  /**
   * A digest of what was last registered under each name, so that an unrelated change to an object
   * dials nothing.
   */
  readonly #registered = new Map<string, string>();
  readonly #problems = new Map<string, { message: string; failed: boolean }>();

  constructor(registry: Registry, source: BridgeOf<'source'>) {
    this.#registry = registry;
    this.#source = source;
    const providers = registry.credentialResolver.providers.filter(({ orgs }) =>
      orgs.includes(source.org),
    );
    this.#strategy = strategyFor(source.state, providers);
  }

  async run(signal: AbortSignal): Promise<void> {
    let hub: ClusterState | undefined;
    for await (const { fleet, names } of followClusters(this.#registry, this.#source.org, signal)) {
      this.#fleet = fleet;
      const current = requireOrigin(fleet, this.#source.state.cluster, hub);
      if (!hub) {
        hub = current;
        void this.#follow(hub, signal);
      }
      // A cluster that someone removed comes back, and a name that was taken may be free now.
      for (const name of names.filter((one) => !fleet.has(one))) {
        this.#registered.delete(name);
        this.#queue?.add(name);
      }
    }
  }

  status(): SourceStatus {
    const problems = [...this.#problems].sort(([one], [other]) => (one < other ? -1 : 1));
    const failed = problems.some(([, problem]) => problem.failed);
    const progress = this.#queue?.idle ? 'ok' : 'waiting';
    return {
      state: failed ? 'failing' : progress,
      message: failed ? 'Some objects cannot be imported.' : '',
      ...informerProblem(this.#informers),
      imported: this.#imported().length,
      problems: problems.map(([name, { message }]) => ({ object: describe(name), message })),
    };
  }

  #imported(): string[] {
    return [...this.#fleet.keys()].filter((name) => this.#owns(name));
  }

  #owns(name: string): boolean {
    return this.#fleet.get(name)?.source === this.#source.state.name;
  }

  /** Watches the hub. Nothing is imported or removed until every informer has a complete list. */
  async #follow(hub: ClusterState, signal: AbortSignal): Promise<void> {
    const { resource, secrets } = this.#strategy;
    const where = {
      client: senderTo(this.#registry, hub),
      namespace: this.#source.state.namespace,
    };
    const objects = new Informer({ ...where, resource });
    const secretInformer =
      secrets &&
      new Informer({
        ...where,
        resource: { apiVersion: 'v1', kind: 'Secret' },
        labelSelector: secrets.labelSelector,
      });
    this.#informers = secretInformer ? [objects, secretInformer] : [objects];
    for (const informer of this.#informers) void informer.run(signal);
    secretInformer?.subscribe((before, after) => this.#onSecret(before, after), signal);
    await Promise.all(this.#informers.map(({ settled }) => settled));

    const reconcile = (name: string): Promise<boolean> =>
      this.#reconcile(name, objects.objects.get(keyOf({ name, namespace: where.namespace })));
    const queue = new WorkQueue(reconcile, CLUSTERS_AT_ONCE, signal);
    this.#queue = queue;
    objects.subscribe((before, after) => queue.add((after ?? before)?.metadata.name ?? ''), signal);
    for (const name of this.#imported()) queue.add(name);
  }

  #onSecret(before?: KubeObject, after?: KubeObject): void {
    for (const secret of [before, after]) {
      const key = secret && this.#strategy.secrets?.keyOf(secret);
      if (!secret || key === undefined) continue;
      const secrets = setAt(this.#secrets, key);
      if (secret === after) secrets.add(secret);
      else secrets.delete(secret);
      for (const name of this.#objectsBySecret.get(key) ?? []) this.#queue?.add(name);
    }
  }

  /** Imports or deregisters one cluster to match its object. Resolves to whether to try again. */
  async #reconcile(name: string, object: KubeObject | undefined): Promise<boolean> {
    try {
      const isImported = this.#owns(name) || this.#registered.has(name);
      const message = object && !isImported ? this.#strategy.holdBack?.(object) : undefined;
      if (message) this.#problems.set(name, { message, failed: false });
      else {
        await (object ? this.#import(object) : this.#drop(name, isImported));
        this.#problems.delete(name);
      }
      return false;
    } catch (error) {
      this.#problems.set(name, { message: describe(error), failed: true });
      return true;
    }
  }

  async #drop(name: string, isImported: boolean): Promise<void> {
    if (isImported) await dropImported(this.#registry, this.#source, name);
    this.#registered.delete(name);
  }

  async #import(object: KubeObject): Promise<void> {
    const { name, labels = {} } = object.metadata;
    const fields = this.#strategy.fieldsOf(object, (key) => {
      setAt(this.#objectsBySecret, key).add(name);
      return [...(this.#secrets.get(key) ?? [])];
    });
    const body = parseInput(registrationSchema, { name, labels, ...fields }, 'object');
    const digest = createHash('sha256').update(JSON.stringify(body)).digest('hex');
    if (this.#registered.get(name) === digest) return;
    await importCluster(this.#registry, this.#source, body);
    this.#registered.set(name, digest);
  }
}
