import type { Alert, ConditionState, ConditionType, Severity } from '#contract';

/** An alert, before any subscription's rules or any silence. */
export interface ActiveAlert {
  since: string;
  /** Since when it has been seen without a break. Null while an Unknown hides it. */
  seenSince: string | null;
  reason: string;
  message: string;
  /** Of a check. */
  severity?: Severity;
}

/** A cluster's alerts, by condition. `throttled` becomes the alert of Ready after 5 minutes. */
export type ActiveAlerts = Partial<Record<ConditionType | 'throttled', ActiveAlert>>;
export type AlertCondition = Alert['condition'];
export type Observation = Omit<ConditionState, 'type'>;

const ALARMING_UNKNOWNS = ['HeartbeatStale', 'CredentialUnavailable', 'AgentDisconnected'];
const THROTTLED_FOR_MS = 5 * 60_000;

/**
 * True ends an alert, and Unknown does not. The exceptions follow only when the credential that
 * was expiring, or the thing that was checked, is gone.
 */
export const endsAlert = ({ status, reason }: Observation): boolean =>
  status === 'True' || reason === 'ExpiryUnknown' || reason === 'NotApplicable';

/** The alert that a condition raises at once, if any. */
export function alertIn(observation: Observation): ActiveAlert | undefined {
  const { status, reason, message, blind, severity, lastTransitionTime: since } = observation;
  const alarming = status === 'False' || (!blind && ALARMING_UNKNOWNS.includes(reason));
  return alarming ? { since, seenSince: since, reason, message, severity } : undefined;
}

/**
 * The alert that a cluster will have if it stays throttled. It is dated by the event's time,
 * because lastTransitionTime does not move between two Unknown reasons.
 */
export const throttlingIn = (
  { reason, message }: Observation,
  time: string,
): ActiveAlert | undefined =>
  reason === 'Throttled' ? { since: time, seenSince: time, reason, message } : undefined;

/** When throttling has lasted long enough to alert. */
export const throttlingDue = ({ since }: ActiveAlert): number =>
  Date.parse(since) + THROTTLED_FOR_MS;

/** An alert that follows another with no recovery between them keeps the earlier start. */
export const continueAlert = (
  current: ActiveAlert | undefined,
  next: ActiveAlert,
): ActiveAlert => ({
  since: current?.since ?? next.since,
  seenSince: current?.seenSince ?? next.seenSince,
  reason: next.reason,
  message: next.message,
  severity: next.severity,
});

/** The alerts that fire at a time. Throttling counts once it has lasted. */
export function activeAlertsAt(alerts: ActiveAlerts, time: number): ActiveAlerts {
  const { throttled, ...others } = alerts;
  if (!throttled || time < throttlingDue(throttled)) return others;
  return { ...others, Ready: continueAlert(others.Ready, throttled) };
}

function nextAlert(
  current: ActiveAlert | undefined,
  observation: Observation,
): ActiveAlert | undefined {
  if (endsAlert(observation)) return undefined;
  const seen = alertIn(observation);
  return seen ? continueAlert(current, seen) : current && { ...current, seenSince: null };
}

/** A cluster's alerts after a change of a condition, which was recorded at `time`. */
export function alertsAfter(
  alerts: ActiveAlerts,
  condition: ConditionState,
  time: string,
): ActiveAlerts {
  const before = condition.type === 'Ready' ? activeAlertsAt(alerts, Date.parse(time)) : alerts;
  const { [condition.type]: current, ...others } = before;
  const next = nextAlert(current, condition);
  const throttled = throttlingIn(condition, time);
  return { ...others, ...(next && { [condition.type]: next }), ...(throttled && { throttled }) };
}

/** The message of Probing, from the Ready condition of a cluster that Rollcall cannot see. */
export function blindMessage({ reason, message }: Observation): string {
  if (reason === 'AgentDisconnected')
    return `A fault on Rollcall's side hides the clusters behind some or all agents. ${message}`;
  return reason === 'ProberOffline'
    ? `A fault on a prober's side hides the state of some or all clusters. ${message}`.trim()
    : 'No prober is calling some or all clusters, so their state is not known.';
}
