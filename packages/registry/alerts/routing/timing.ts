import { isCheckType, keepFiringForOf, parseDuration, type SubscriptionState } from '#contract';
import { continueAlert, type ActiveAlert } from '../../clusters/active-alerts.ts';
import type { AlertEvent } from '../notice.ts';
import type { AlertState, ClusterAlerts } from './state.ts';

/** An alert that returns within this time is flapping. */
export const FLAPPING_WINDOW_MS = 10 * 60_000;
/** Under `auto`, a flapping alert resolves after the cluster has been healthy for this long. */
const FLAPPING_HOLD_MS = 5 * 60_000;

/** After an outage, the checks get this long to take back what they found before it. */
const RECHECK_MS = 70_000;

/** Records that the alert is active: still, or again after a recovery. */
export function recordActive(
  alert: AlertState,
  active: ActiveAlert,
  event: AlertEvent,
  time: number,
): void {
  const { recovery } = alert;
  if (recovery) alert.flapping = time - recovery.time <= FLAPPING_WINDOW_MS;
  Object.assign(alert, continueAlert(recovery ? undefined : alert, active), { event });
  delete alert.recovery;
}

function endPeriod(alert: AlertState, time: number): void {
  if (alert.seenSince === null) return;
  const recent = (alert.periods ?? []).filter(({ to }) => to > time - FLAPPING_WINDOW_MS);
  const from = Math.max(Date.parse(alert.seenSince), recent.at(-1)?.to ?? 0);
  alert.periods = [...recent, { from, to: time }];
  alert.seenSince = null;
}

/** Records an Unknown, which counts neither as failing nor as healthy. */
export function recordUnknown(alert: AlertState, time: number): void {
  endPeriod(alert, time);
  if (alert.recovery) alert.recovery.wellSince = null;
}

export function recordRecovery(
  alert: AlertState,
  reason: string,
  event: AlertEvent,
  time: number,
): void {
  endPeriod(alert, time);
  alert.recovery ??= { time, wellSince: time, reason, event };
  alert.recovery.wellSince ??= time;
}

/** How long the alert was active in the window that ends at a time. */
function activeTimeBefore({ periods = [] }: AlertState, time: number): number {
  const start = time - FLAPPING_WINDOW_MS;
  return periods
    .map(({ from, to }) => Math.max(0, Math.min(to, time) - Math.max(from, start)))
    .reduce((sum, length) => sum + length, 0);
}

/** When the alert has lasted a subscription's `for`. Infinity while it is not seen. */
export function triggerTime(alert: AlertState, subscription: SubscriptionState): number {
  if (alert.seenSince === null) return Infinity;
  const seen = Date.parse(alert.seenSince);
  const earlier = keepFiringForOf(subscription) === 'auto' ? activeTimeBefore(alert, seen) : 0;
  return seen + parseDuration(subscription.for) - earlier;
}

/** One outage is one page, so a check sends nothing new until its cluster is back. */
export function heldUntil(
  { notReady, readyAgainAt = 0 }: ClusterAlerts,
  alert: AlertState,
): number {
  if (!isCheckType(alert.condition)) return 0;
  if (notReady) return Infinity;
  return Date.parse(alert.event.time) < readyAgainAt ? readyAgainAt + RECHECK_MS : 0;
}

/** When the cluster has been well for a subscription's `keepFiringFor`. Infinity unless it is well. */
export function resolveTime(alert: AlertState, subscription: SubscriptionState): number {
  const wellSince = alert.recovery?.wellSince ?? Infinity;
  const keepFiringFor = keepFiringForOf(subscription);
  if (keepFiringFor !== 'auto') return wellSince + parseDuration(keepFiringFor);
  return wellSince + (alert.flapping ? FLAPPING_HOLD_MS : 0);
}

/** When nothing of an alert matters any more. Infinity while it fires for anybody. */
export const forgetTime = ({ recovery, told }: AlertState): number =>
  recovery && Object.keys(told).length === 0 ? recovery.time + FLAPPING_WINDOW_MS + 1 : Infinity;
