import { RollcallError, type SourceStatus, type SyncStatus } from '#contract';
import { printable } from '#kube';
import type { ClusterState, Fleet } from '#registry/clusters';
import type { Informer } from '#syncer';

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

/** Why a task's view of its origin cannot be trusted, if it cannot. */
export function informerProblem(
  informers: Informer[],
): Pick<SourceStatus, 'state' | 'message'> | undefined {
  const error = informers.find((informer) => informer.error !== undefined)?.error;
  if (error !== undefined) return { state: 'failing', message: describe(error) };
  const listed = informers.length > 0 && informers.every((informer) => informer.listed);
  return listed ? undefined : { state: 'waiting', message: 'The first list is under way.' };
}
