import type { ConditionState, ConditionType, EventOf } from '#contract';
import {
  endsAlert,
  throttlingDue,
  throttlingIn,
  type ActiveAlert,
  alertIn,
} from '../../clusters/active-alerts.ts';
import { isEventOf } from '../../store/projection.ts';
import type { AlertEvent } from '../notice.ts';
import type { ClusterAlerts } from './state.ts';
import { recordRecovery, recordActive, recordUnknown } from './timing.ts';

const sourceEvents = ['SourceUpdated', 'SourceConditionChanged', 'SourceDeleted'] as const;

/** An event that bears on an import source's alerts. */
export type SourceEvent = EventOf<(typeof sourceEvents)[number]>;
export const isSourceEvent = isEventOf(sourceEvents);

function raise(
  cluster: ClusterAlerts,
  condition: ConditionType,
  active: ActiveAlert,
  event: AlertEvent,
  time: number,
): void {
  const alert = cluster.alerts.find((one) => one.condition === condition);
  if (alert) recordActive(alert, active, event, time);
  else cluster.alerts.push({ ...active, condition, event, told: {} });
}

/** Brings a cluster's alerts up to date with a change of one of its conditions. */
export function applyCondition(
  cluster: ClusterAlerts,
  change: ConditionState,
  event: AlertEvent,
): void {
  const time = Date.parse(event.time);
  if (change.type === 'Ready') {
    const throttling = throttlingIn(change, event.time);
    if (cluster.notReady && change.status === 'True') cluster.readyAgainAt = time;
    cluster.notReady = change.status !== 'True' || undefined;
    cluster.throttled = throttling && { trouble: throttling, event };
  }
  const active = alertIn(change);
  if (active) return raise(cluster, change.type, active, event, time);
  const alert = cluster.alerts.find(({ condition }) => condition === change.type);
  if (!alert) return;
  if (endsAlert(change)) recordRecovery(alert, change.reason, event, time);
  else recordUnknown(alert, time);
}

/** Brings Rollcall's own alerts up to date with a change of a location's condition. */
export function applyLocation(
  self: ClusterAlerts,
  event: EventOf<'LocationConditionChanged'>,
): void {
  const { location, reason } = event.data;
  const time = Date.parse(event.time);
  const alert = self.alerts.find((one) => one.location === location);
  const active = alertIn(event.data);
  if (alert && active) recordActive(alert, active, event, time);
  else if (alert) recordRecovery(alert, reason, event, time);
  else if (active) self.alerts.push({ ...active, condition: 'Probing', location, event, told: {} });
}

/** Turns throttling that has lasted into an alert. Returns when to look again. */
export function reviewThrottling(cluster: ClusterAlerts, time: number): number {
  const { throttled } = cluster;
  if (!throttled) return Infinity;
  const due = throttlingDue(throttled.trouble);
  if (due > time) return due;
  delete cluster.throttled;
  raise(cluster, 'Ready', throttled.trouble, throttled.event, time);
  return Infinity;
}
