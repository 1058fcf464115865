import { RollcallError, type SourceStatus, type SyncStatus } from '#contract';
import { printable } from '#kube';
import type { ClusterState, Fleet } from '#registry/clusters';

/** The work of one source or sync. If `run` ends, a new task takes its place. */
export interface Task {
  run(signal: AbortSignal): Promise<void>;
  status(): SourceStatus | SyncStatus;
}

export const describe = (error: unknown): string =>
  printable(error instanceof Error ? error.message : String(error), 600);

/**
 * The cluster that a task reads from. Throws if it is gone, or if its access key differs from that
 * of `previous`.
 */
export function requireOrigin(fleet: Fleet, name: string, previous?: ClusterState): ClusterState {
  const origin = fleet.get(name);
  if (!origin)
    throw new RollcallError('not_found', `No cluster is named ${name}. Register it again.`);
  if (previous && accessKeyOf(previous) !== accessKeyOf(origin))
    throw new Error(`${name} has changed. Starting again.`);
  return origin;
}

/**
 * A key that changes when a cluster's open watches must restart, because they may see what they no
 * longer should.
 */
export const accessKeyOf = ({ uid, endpoint, namespaces }: ClusterState): string =>
  [uid, endpoint, ...namespaces].join(' ');

export const FIRST_LIST = { state: 'waiting', message: 'The first list is under way.' } as const;
