import type { Federator } from './federator.ts';
import type { Informer } from './informer.ts';
import type { KubeObject } from './objects.ts';
import type { ResourceType } from './resources.ts';
import type { ClusterClient } from './send.ts';

export type Operation = 'create' | 'update' | 'delete';
export type Direction = 'None' | 'LocalToRemote' | 'RemoteToLocal';

/** The result of a transform. Without `object`, nothing is sent. */
export type Transformed = { object?: KubeObject; requeue?: boolean } | undefined;

export interface Source {
  sourceClient: ClusterClient;
  resource: ResourceType;
  /**
   * The namespace to read. Without it all are read, and each copy is labelled with the one that it
   * came from.
   */
  sourceNamespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

/** How a syncer treats objects. Its functions must not change those that they are given. */
export interface Behaviour {
  /** Filters events before any other hook. Returning false drops the event, even a delete. */
  shouldProcess?: (object: KubeObject, operation: Operation) => boolean;
  /** Compares an object before and after an update. Returning true drops the update. */
  resourcesEquivalent?: (before: KubeObject, after: KubeObject) => boolean;
  /** Transforms an object before it is sent. It gets a clone, which it may change. */
  transform?: (
    object: KubeObject,
    requeues: number,
    operation: Operation,
  ) => Transformed | Promise<Transformed>;
  /**
   * Called with the transformed object after each success. Returning true repeats the operation.
   */
  onSuccessfulSync?: (object: KubeObject, operation: Operation) => boolean | void;
  /** Whether `start` waits for the first list. True by default. */
  waitForCacheSync?: boolean;
  /** The milliseconds between resyncs, which replay the cache as updates. Off by default. */
  resyncPeriod?: number;
  /** How many objects are in work at once. 16 by default. */
  concurrency?: number;
  /** Counts successes. A Counter of prom-client with these three labels fits. */
  counter?: { inc(labels: Record<'direction' | 'operation' | 'syncer_name', string>): void };
  /** Called on each failure, which is then retried. By default the error is printed. */
  onError?: (error: unknown, key?: string) => void;
}

export type SyncerOptions = Behaviour & {
  name: string;
  federator: Federator;
  direction?: Direction;
  localClusterId?: string;
} & (
    Source | { /** One that several syncers share, and that its owner runs. */ informer: Informer }
  );
