import type { Alert, ConditionState, ConditionType } from '#contract';

/** An alert, before any subscription's rules or any silence. */
export interface Trouble {
  since: string;
  /** Since when it has been seen without a break. Null while an Unknown hides it. */
  seenSince: string | null;
  reason: string;
  message: string;
}

/** A cluster's troubles. `throttled` becomes the trouble of Ready once it has lasted. */
export type Troubles = Partial<Record<ConditionType | 'throttled', Trouble>>;
export type AlertCondition = Alert['condition'];
export type Observation = Omit<ConditionState, 'type'>;

const ALARMING_UNKNOWNS = ['HeartbeatStale', 'CredentialUnavailable'];
const THROTTLED_FOR_MS = 5 * 60_000;

/**
 * True ends a trouble, and Unknown does not. ExpiryUnknown is the exception: it follows only when
 * the credential that was expiring is gone.
 */
export const endsTrouble = ({ status, reason }: Observation): boolean =>
  status === 'True' || reason === 'ExpiryUnknown';

/** The trouble that a condition shows at once, if any. */
export function troubleIn(observation: Observation): Trouble | undefined {
  const { status, reason, message, blind, lastTransitionTime: since } = observation;
  const alarming = status === 'False' || (!blind && ALARMING_UNKNOWNS.includes(reason));
  return alarming ? { since, seenSince: since, reason, message } : undefined;
}

/**
 * The trouble that a throttled cluster will be in if it stays so. It is dated by the event's time,
 * because lastTransitionTime does not move between two Unknown reasons.
 */
export const throttlingIn = (
  { reason, message }: Observation,
  time: string,
): Trouble | undefined =>
  reason === 'Throttled' ? { since: time, seenSince: time, reason, message } : undefined;

/** When throttling has lasted long enough to alert. */
export const throttlingDue = ({ since }: Trouble): number => Date.parse(since) + THROTTLED_FOR_MS;

/** A trouble that follows another with no recovery between them keeps the earlier start. */
export const continueTrouble = (current: Trouble | undefined, next: Trouble): Trouble => ({
  since: current?.since ?? next.since,
  seenSince: current?.seenSince ?? next.seenSince,
  reason: next.reason,
  message: next.message,
});

/** The troubles that alert at a time. */
export function troublesAt(troubles: Troubles, time: number): Troubles {
  const { throttled, ...others } = troubles;
  if (!throttled || time < throttlingDue(throttled)) return others;
  return { ...others, Ready: continueTrouble(others.Ready, throttled) };
}

function nextTrouble(current: Trouble | undefined, observation: Observation): Trouble | undefined {
  if (endsTrouble(observation)) return undefined;
  const seen = troubleIn(observation);
  return seen ? continueTrouble(current, seen) : current && { ...current, seenSince: null };
}

/** A cluster's troubles after a change of a condition, which was recorded at `time`. */
export function withTrouble(troubles: Troubles, condition: ConditionState, time: string): Troubles {
  const before = condition.type === 'Ready' ? troublesAt(troubles, Date.parse(time)) : troubles;
  const { [condition.type]: current, ...others } = before;
  const next = nextTrouble(current, condition);
  const throttled = throttlingIn(condition, time);
  return { ...others, ...(next && { [condition.type]: next }), ...(throttled && { throttled }) };
}

/** The message of Probing, from the Ready condition of a cluster that Rollcall cannot see. */
export const blindMessage = ({ reason, message }: Observation): string =>
  reason === 'ProberOffline'
    ? `A fault on a prober's side hides the state of some or all clusters. ${message}`.trim()
    : 'No prober is calling some or all clusters, so their state is not known.';
