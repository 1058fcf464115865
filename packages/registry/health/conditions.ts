import { conditionOf, type ConditionState, isCheckType } from '#contract';
import { about, type ClusterState } from '../clusters/cluster-state.ts';
import type { Draft } from '../store/events.ts';

export type Verdict = Omit<ConditionState, 'lastTransitionTime'> & { removed?: true };

/**
 * Ready's message and a renewal's quote the last error, which may differ at each try. Other
 * messages state a count, a name or a date, and must not go stale.
 */
const statesFacts = ({ type, status, reason }: Verdict): boolean =>
  isCheckType(type) || (status === 'False' && type !== 'Ready' && reason !== 'RenewalFailed');

/** As in Kubernetes, the transition time moves only with the status. */
export function decideCondition(
  cluster: Pick<ClusterState, 'name' | 'uid' | 'conditions'>,
  verdict: Verdict,
  time: Date,
): Draft[] {
  const current = conditionOf(cluster, verdict.type);
  const same =
    current?.status === verdict.status &&
    current.reason === verdict.reason &&
    current.blind === verdict.blind &&
    current.severity === verdict.severity &&
    !verdict.removed;
  if (same && (current.message === verdict.message || !statesFacts(verdict))) return [];
  const since = current?.lastTransitionTime ?? '';
  const moves = current?.status !== verdict.status && time.toISOString() > since;
  const previous = current
    ? { status: current.status, reason: current.reason, lastTransitionTime: since }
    : null;
  const data = { ...verdict, lastTransitionTime: moves ? time.toISOString() : since, previous };
  return [{ type: 'ClusterConditionChanged', ...about(cluster), data }];
}
