import { conditionOf, type ConditionState } from '#contract';
import { about, type ClusterState } from '../clusters/cluster-state.ts';
import type { Draft } from '../events.ts';

export type Verdict = Omit<ConditionState, 'lastTransitionTime'>;

/** As in Kubernetes, the transition time moves only with the status. A new message is no event. */
export function decideCondition(
  cluster: Pick<ClusterState, 'name' | 'uid' | 'conditions'>,
  verdict: Verdict,
  time: Date,
): Draft[] {
  const current = conditionOf(cluster, verdict.type);
  if (current?.status === verdict.status && current.reason === verdict.reason) return [];
  const since = current?.lastTransitionTime ?? '';
  const moves = current?.status !== verdict.status && time.toISOString() > since;
  const previous = current
    ? { status: current.status, reason: current.reason, lastTransitionTime: since }
    : null;
  const data = { ...verdict, lastTransitionTime: moves ? time.toISOString() : since, previous };
  return [{ type: 'ClusterConditionChanged', ...about(cluster), data }];
}
