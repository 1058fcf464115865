import type { Federator } from './federator.ts';
import type { Informer } from './informer.ts';
import type { KubeObject } from './objects.ts';
import type { ResourceType } from './resources.ts';
import type { ClusterClient } from './send.ts';

export type Operation = 'create' | 'update' | 'delete';
export type Direction = 'None' | 'LocalToRemote' | 'RemoteToLocal';

/** Without `object`, nothing is sent. */
export type Transformed = { object?: KubeObject; requeue?: boolean } | undefined;

export interface Source {
  sourceClient: ClusterClient;
  resource: ResourceType;
  /** Without it, all namespaces; each copy is then labelled with the one that it came from. */
  sourceNamespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

/** How a syncer treats objects. Its functions must not change those that they are given. */
export interface Behaviour {
  /** Runs first. False drops the event, deletes too. */
  shouldProcess?: (object: KubeObject, operation: Operation) => boolean;
  /** True drops an update. */
  resourcesEquivalent?: (before: KubeObject, after: KubeObject) => boolean;
  /** Gets an object of its own, which it may change. */
  transform?: (
    object: KubeObject,
    requeues: number,
    operation: Operation,
  ) => Transformed | Promise<Transformed>;
  /** Sees the transformed object. True repeats the operation. */
  onSuccessfulSync?: (object: KubeObject, operation: Operation) => boolean | void;
  /** Whether `start` waits for the first list. True by default. */
  waitForCacheSync?: boolean;
  /** In milliseconds. A resync replays the cache as updates. Off by default. */
  resyncPeriod?: number;
  /** How many objects are in work at once. 16 by default. */
  concurrency?: number;
  /** Counts successes. A Counter of prom-client with these three labels fits. */
  counter?: { inc(labels: Record<'direction' | 'operation' | 'syncer_name', string>): void };
  /** Told of each failure, which is then retried. By default it is printed. */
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
