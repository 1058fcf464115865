// What a look changes. Nothing here does I/O.
import { digest, type Finding, unknown, type Verdict } from '#checks';
import { conditionOf, type ConditionState, type ConditionType } from '#contract';
import type { ClusterState } from '../../clusters/cluster-state.ts';
import type { Draft } from '../../store/events.ts';
import { decideCondition } from '../conditions.ts';

/** A refused check is asked again this rarely, since each denial lands in the cluster's audit log. */
const FORBIDDEN_PAUSE_MS = 3_600_000;
/** After an outage, what it broke gets this many confirmation times to come back by itself. */
const SETTLING_CONFIRMATIONS = 3;
const FAULTS_COMPARED = 50;

export const NOT_OBSERVED = unknown(
  'NotObserved',
  'The cluster is not Ready, or no recent look has given a result.',
);

/** What one check carries from a look to the next. It is stored as JSON. */
export interface Progress {
  /** Of the check that made it. */
  revision?: string;
  memory?: unknown;
  /** Bad news that waits for a second look. `faults` are digests of names. */
  pending?: { since: number; reason: string; severity?: string; faults?: string[] };
  pausedUntil?: number;
}
export type ProgressByType = Partial<Record<ConditionType, Progress>>;

export interface CheckResult {
  type: ConditionType;
  revision: string | undefined;
  /** When it ended. */
  time: number;
  /** Undefined for a check that is paused, or was left for the next look. */
  finding: Finding | undefined;
}

/** One run of a cluster's checks. Times are in milliseconds, on the database's clock. */
export interface Look {
  started: number;
  ended: number;
  results: CheckResult[];
}

export interface Decision {
  drafts: Draft[];
  progress: ProgressByType;
  /** When a look is wanted ahead of the regular one, or Infinity. */
  lookAgainAt: number;
}

interface Moment {
  /** When the look started, and when this check ended. */
  started: number;
  time: number;
  confirmAfterMs: number;
  /** Until when no check may turn False. */
  settlesAt: number;
}

interface Step {
  verdict?: Verdict;
  progress: Progress;
  lookAgainAt?: number;
}

/** A check's stored progress, unless an earlier form of the check made it. */
export function progressOf(
  stored: ProgressByType,
  { type, revision }: { type: ConditionType; revision?: string },
): Progress {
  const progress = stored[type];
  return progress && progress.revision === revision ? progress : { revision };
}

/** Whether the next look is a second one. */
export const confirms = (stored: ProgressByType): boolean =>
  Object.values(stored).some((progress) => progress?.pending);

export function isBadNews(
  { status, reason, severity }: Verdict,
  current?: ConditionState,
): boolean {
  if (status === 'False')
    return (
      current?.status !== 'False' || (severity === 'critical' && current.severity !== severity)
    );
  if (reason === 'CheckError') return current?.reason !== reason;
  // A starting API server refuses requests until it has loaded its roles.
  return reason === 'Forbidden' && current !== undefined && current.status !== 'Unknown';
}

/** Two objects that each failed for a moment do not confirm each other. */
function nextPending(
  { pending }: Progress,
  { reason, severity, faults: found }: Verdict,
  now: number,
): NonNullable<Progress['pending']> {
  const faults = found?.map(({ name }) => digest(name));
  const shared = faults?.filter((fault) => pending?.faults?.includes(fault));
  const continues =
    pending?.reason === reason && pending.severity === severity && shared?.length !== 0;
  if (continues) return { ...pending, faults: shared };
  return { since: now, reason, severity, faults: faults?.slice(0, FAULTS_COMPARED) };
}

function stepOf(
  { verdict, memory, lookAgainAt }: Finding,
  before: Progress,
  current: ConditionState | undefined,
  { started, time, confirmAfterMs, settlesAt }: Moment,
): Step {
  const progress = { revision: before.revision, memory };
  if (verdict && isBadNews(verdict, current)) {
    const pending = nextPending(before, verdict, time);
    const confirmedAt = verdict.confirmed ? 0 : pending.since + confirmAfterMs;
    const due = Math.max(confirmedAt, verdict.status === 'False' ? settlesAt : 0);
    if (started < due) return { progress: { ...progress, pending }, lookAgainAt: due };
  }
  // A right that was just granted may take a moment to apply, so the first refusal starts no pause.
  const pauseMs = before.pausedUntil === undefined ? 0 : FORBIDDEN_PAUSE_MS;
  const pausedUntil = verdict?.reason === 'Forbidden' ? time + pauseMs : undefined;
  return { verdict, progress: { ...progress, pausedUntil }, lookAgainAt };
}

/** Good news counts at once, and bad news after a second look. Only a Ready cluster has either. */
export function decideChecks(
  cluster: ClusterState,
  stored: ProgressByType,
  look: Look,
  confirmAfterMs: number,
): Decision {
  const ready = conditionOf(cluster, 'Ready');
  const readySince = ready?.lastTransitionTime ?? cluster.registered;
  const settlesAt =
    readySince > cluster.registered
      ? Date.parse(readySince) + SETTLING_CONFIRMATIONS * confirmAfterMs
      : 0;
  const decision: Decision = { drafts: [], progress: {}, lookAgainAt: Infinity };
  for (const result of look.results) {
    const { type, finding, time } = result;
    const before = progressOf(stored, result);
    const current = conditionOf(cluster, type);
    const step: Step =
      finding && ready?.status === 'True'
        ? stepOf(finding, before, current, {
            started: look.started,
            time,
            confirmAfterMs,
            settlesAt,
          })
        : { progress: before };
    const verdict = step.verdict ?? (current ? undefined : NOT_OBSERVED);
    if (verdict) decision.drafts.push(...decideVerdict(cluster, type, verdict, look.ended));
    decision.progress[type] = step.progress;
    decision.lookAgainAt = Math.min(decision.lookAgainAt, step.lookAgainAt ?? Infinity);
  }
  return decision;
}

export const decideVerdict = (
  cluster: ClusterState,
  type: ConditionType,
  { status, reason, message, severity }: Verdict,
  time: number,
): Draft[] => decideCondition(cluster, { type, status, reason, message, severity }, new Date(time));
