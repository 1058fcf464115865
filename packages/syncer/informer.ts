import { keyOf, type KubeObject } from './objects.ts';
import { checkCount, Resources, type ResourceType, type Selection } from './resources.ts';
import { backOffMs, pause } from './retry.ts';
import { hasCode, type ClusterClient } from './send.ts';

export interface InformerOptions extends Selection {
  client: ClusterClient;
  resource: ResourceType;
}

/** Receives each change. `before` is absent for a new object, and `after` for a deleted one. */
export type Listener = (before: KubeObject | undefined, after: KubeObject | undefined) => void;

/** A watch that lasts this long and leaves no error resets the back-off. */
const STEADY_MS = 1000;

/**
 * A cache of objects, kept by one list and watch. It loses an object only to a deletion or to a
 * complete list, never to a failure.
 *
 * @example
 * const informer = new Informer({ client: config, resource: { apiVersion: 'v1', kind: 'Pod' } });
 * informer.subscribe((before, after) => console.log((after ?? before)?.metadata.name), signal);
 * await informer.run(signal, console.error);
 */
export class Informer {
  readonly options: InformerOptions;
  /** Why the cache may be out of date, while it may be. */
  error: unknown;
  /** Resolves after the first complete list, or if the informer stops before it. */
  readonly settled: Promise<void>;
  readonly #objects = new Map<string, KubeObject>();
  readonly #listeners = new Set<Listener>();
  #settle = (): void => {};
  #listed = false;
  #version: string | undefined;

  constructor(options: InformerOptions) {
    this.options = options;
    this.settled = new Promise((resolve) => (this.#settle = resolve));
  }

  /** The cached objects, by `namespace/name`. */
  get objects(): ReadonlyMap<string, KubeObject> {
    return this.#objects;
  }

  get listed(): boolean {
    return this.#listed;
  }

  /** Tells a listener of every object in the cache, then of each change, until the signal aborts. */
  subscribe(listener: Listener, signal: AbortSignal): void {
    if (signal.aborted) return;
    this.#listeners.add(listener);
    signal.addEventListener('abort', () => this.#listeners.delete(listener));
    for (const object of this.#objects.values()) listener(undefined, object);
  }

  /** Lists and watches, retrying each failure with back-off. Resolves when the signal aborts. */
  async run(signal: AbortSignal, onError: (error: unknown) => void = () => {}): Promise<void> {
    for (let failures = 0; !signal.aborted; failures += 1) {
      const started = performance.now();
      try {
        await this.#follow(signal);
      } catch (error) {
        if (hasCode(error, 410)) this.#version = undefined;
        else if (!signal.aborted) {
          this.error = error;
          onError(error);
        }
      }
      if (this.error === undefined && performance.now() - started > STEADY_MS) failures = 0;
      await pause(backOffMs(failures), signal);
    }
    this.#settle();
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const { client, resource, ...selection } = this.options;
    const resources = await Resources.discover(client, resource, signal);
    // After a failure the cluster may have been restored or replaced, which no watch would show.
    if (this.#version === undefined || this.error !== undefined) {
      const { objects, version } = await resources.list(selection, signal);
      const listed = new Map(objects.map((object) => [keyOf(object.metadata), object]));
      for (const key of this.#objects.keys()) if (!listed.has(key)) this.#put(key, undefined);
      for (const [key, object] of listed) this.#put(key, object);
      this.#version = version;
      this.#listed = true;
      this.error = undefined;
      this.#settle();
    }
    for await (const { version, object, deleted } of resources.watch(
      selection,
      this.#version,
      signal,
    )) {
      if (object) this.#put(keyOf(object.metadata), deleted ? undefined : object);
      checkCount(this.#objects.size);
      this.#version = version;
    }
  }

  #put(key: string, after: KubeObject | undefined): void {
    const before = this.#objects.get(key);
    if (before && after && before.metadata.uid !== after.metadata.uid) {
      this.#put(key, undefined);
      return this.#put(key, after);
    }
    if (before?.metadata.resourceVersion === after?.metadata.resourceVersion) return;
    if (after) this.#objects.set(key, after);
    else this.#objects.delete(key);
    for (const listener of this.#listeners) listener(before, after);
  }
}
