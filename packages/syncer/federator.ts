import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { keyOf, OWNER_LABEL, SOURCE_ANNOTATION, type KubeObject } from './objects.ts';
import { Resources, type ResourceType } from './resources.ts';
import { pause } from './retry.ts';
import { hasCode, type ClusterClient } from './send.ts';

export interface Origin {
  /** The `namespace/name` of the object that this one was made from. */
  source: string;
  signal: AbortSignal;
}

/** Where a syncer sends objects. */
export interface Federator {
  distribute(object: KubeObject, origin: Origin): Promise<void>;
  /** Deletes an object's copy. It succeeds if the copy is already gone. */
  delete(object: KubeObject, origin: Origin): Promise<void>;
  /** The copies that it has made. Only `reconcile` needs it. */
  copies?(signal: AbortSignal): Promise<{ object: KubeObject; source: string }[]>;
}

export interface FederatorOptions {
  client: ClusterClient;
  resource: ResourceType;
  /** A label value that marks its copies. Keep it across restarts, and share it with no other. */
  owner: string;
  /** Where every copy goes; by default, the object's own namespace. */
  namespace?: string;
  /** Where to look for its copies, if it may not list them across the cluster. */
  namespaces?: string[];
  /** Added to every copy. */
  labels?: Record<string, string>;
}

/** An `owner` that stands for these values. */
export const ownerFor = (...values: unknown[]): string =>
  createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 32);

/** The name is taken by an object that this federator did not create, and which it leaves alone. */
export class Collision extends Error {
  override name = 'Collision';

  constructor(existing: KubeObject) {
    super(
      `${keyOf(existing.metadata)} exists in the target and is no copy of this object. Delete or rename one.`,
    );
  }
}

export class MissingNamespace extends Error {
  override name = 'MissingNamespace';
  /** Resolves to whether it appeared within the longest back-off. */
  readonly appears: Promise<boolean>;

  constructor(namespace: string, appears: Promise<boolean>) {
    super(`The target has no namespace ${namespace}. Create it.`);
    this.appears = appears;
  }
}

const CONFLICT_RETRIES = 5;
const NAMESPACE_POLLS = 30;

/** What a copy consists of. Its status counts only where it is written with the rest. */
function contentOf({ metadata, status, ...rest }: KubeObject, { hasStatus }: Resources): object {
  const { labels, annotations } = metadata;
  return { ...rest, labels, annotations, status: hasStatus ? undefined : status };
}

/**
 * Keeps copies in one cluster, and touches no other object there.
 *
 * @example
 * const federator = new ClusterFederator({
 *   client: await getConfig(client, 'edge'),
 *   resource: { apiVersion: 'v1', kind: 'ConfigMap' },
 *   owner: 'settings',
 * });
 * await federator.distribute(configMap, { source: 'shop/settings', signal });
 * @throws Collision from `distribute`, if an object that is not its copy has the name
 * @throws MissingNamespace from `distribute`, if the target lacks the namespace
 * @throws ApiError from any method, if the cluster refuses a request
 */
export class ClusterFederator implements Federator {
  readonly #options: FederatorOptions;
  #opening: Promise<Resources> | undefined;
  /** The copies that were there at the start, each until its first use; after that, null. */
  readonly #known = new Map<string, KubeObject | null>();
  readonly #namespaceWaits = new Map<string, Promise<boolean>>();

  constructor(options: FederatorOptions) {
    this.#options = options;
  }

  async distribute(object: KubeObject, origin: Origin): Promise<void> {
    const { signal } = origin;
    const resources = await this.#open(signal);
    const copy = this.#copyOf(object, origin, resources);
    await this.#withCurrent(copy, origin, async (current) => {
      let stored = current ?? (await this.#create(resources, copy, signal));
      if (!this.#isCopy(stored, origin)) throw new Collision(stored);
      if (
        current &&
        !isDeepStrictEqual(contentOf(current, resources), contentOf(copy, resources))
      ) {
        stored = await resources.replace(
          { ...copy, metadata: { ...current.metadata, ...copy.metadata } },
          signal,
        );
      }
      if (resources.hasStatus && copy.status && !isDeepStrictEqual(stored.status, copy.status)) {
        await resources.replace({ ...stored, status: copy.status }, signal, 'status');
      }
    });
  }

  async delete(object: KubeObject, origin: Origin): Promise<void> {
    const resources = await this.#open(origin.signal);
    const copy = this.#copyOf(object, origin, resources);
    this.#known.set(keyOf(copy.metadata), null);
    await this.#withCurrent(copy, origin, async (current) => {
      if (current && this.#isCopy(current, origin)) await resources.delete(current, origin.signal);
    });
    this.#known.delete(keyOf(copy.metadata));
  }

  async copies(signal: AbortSignal): Promise<{ object: KubeObject; source: string }[]> {
    return (await this.#list(await this.#open(signal), signal)).flatMap((object) => {
      const source = object.metadata.annotations?.[SOURCE_ANNOTATION];
      return source === undefined ? [] : { object, source };
    });
  }

  /** Discovers the resource and lists the copies, once. That list saves a read for each object. */
  #open(signal: AbortSignal): Promise<Resources> {
    const open = async (): Promise<Resources> => {
      const resources = await Resources.discover(
        this.#options.client,
        this.#options.resource,
        signal,
      );
      for (const copy of await this.#list(resources, signal))
        this.#known.set(keyOf(copy.metadata), copy);
      return resources;
    };
    this.#opening ??= open().catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  async #list(resources: Resources, signal: AbortSignal): Promise<KubeObject[]> {
    const { owner, namespace: only, namespaces = [undefined] } = this.#options;
    const labelSelector = `${OWNER_LABEL}=${owner}`;
    const lists = (only ? [only] : namespaces).map((namespace) =>
      resources.list({ namespace, labelSelector }, signal),
    );
    return (await Promise.all(lists)).flatMap(({ objects }) => objects);
  }

  #copyOf(object: KubeObject, { source }: Origin, { type }: Resources): KubeObject {
    const { name, namespace, labels, annotations } = object.metadata;
    const metadata = {
      name,
      namespace: this.#options.namespace ?? namespace,
      labels: { ...labels, ...this.#options.labels, [OWNER_LABEL]: this.#options.owner },
      annotations: { ...annotations, [SOURCE_ANNOTATION]: source },
    };
    return { ...object, ...type, metadata };
  }

  #isCopy({ metadata }: KubeObject, { source }: Origin): boolean {
    const { labels, annotations } = metadata;
    return (
      labels?.[OWNER_LABEL] === this.#options.owner && annotations?.[SOURCE_ANNOTATION] === source
    );
  }

  /**
   * Calls `change` with the object as the target has it, and after a conflict with a fresh read.
   */
  async #withCurrent(
    copy: KubeObject,
    { signal }: Origin,
    change: (current: KubeObject | undefined) => Promise<void>,
  ): Promise<void> {
    const key = keyOf(copy.metadata);
    for (let conflicts = 0; ; conflicts += 1) {
      const known = this.#known.get(key);
      this.#known.set(key, null);
      try {
        return await change(
          known === null ? await (await this.#open(signal)).get(copy, signal) : known,
        );
      } catch (error) {
        if (!hasCode(error, 409) || conflicts === CONFLICT_RETRIES) throw error;
      }
    }
  }

  async #create(resources: Resources, copy: KubeObject, signal: AbortSignal): Promise<KubeObject> {
    const { namespace } = copy.metadata;
    try {
      return await resources.create(copy, signal);
    } catch (error) {
      if (!hasCode(error, 404) || !namespace) throw error;
      const appears =
        this.#namespaceWaits.get(namespace) ?? this.#waitForNamespace(resources, namespace, signal);
      this.#namespaceWaits.set(namespace, appears);
      throw new MissingNamespace(namespace, appears);
    }
  }

  /**
   * Resolves to whether a namespace appears in time. It polls, since a credential that is confined
   * to a namespace cannot watch for it.
   */
  async #waitForNamespace(
    resources: Resources,
    namespace: string,
    signal: AbortSignal,
  ): Promise<boolean> {
    let found = false;
    for (let polls = 0; polls < NAMESPACE_POLLS && !found && !signal.aborted; polls += 1) {
      await pause(1000, signal);
      found = await resources.hasNamespace(namespace, signal).catch(() => false);
    }
    this.#namespaceWaits.delete(namespace);
    return found;
  }
}
