import type { ConditionState, ConditionType } from '#contract';
import {
  endsTrouble,
  throttlingDue,
  throttlingIn,
  type Trouble,
  troubleIn,
} from '../../clusters/active-alerts.ts';
import type { Cause } from '../notice.ts';
import type { Watched } from './state.ts';
import { recordRecovery, recordTrouble, recordUnknown } from './timing.ts';

function raise(
  watched: Watched,
  condition: ConditionType,
  { trouble, event }: { trouble: Trouble; event: Cause },
  time: number,
): void {
  const alert = watched.alerts.find((one) => one.condition === condition);
  if (alert) recordTrouble(alert, trouble, event, time);
  else watched.alerts.push({ ...trouble, condition, event, told: {} });
}

/** Brings a cluster's alerts up to date with a change of one of its conditions. */
export function applyCondition(watched: Watched, change: ConditionState, event: Cause): void {
  const time = Date.parse(event.time);
  if (change.type === 'Ready') {
    const throttling = throttlingIn(change, event.time);
    watched.throttled = throttling && { trouble: throttling, event };
  }
  const trouble = troubleIn(change);
  if (trouble) return raise(watched, change.type, { trouble, event }, time);
  const alert = watched.alerts.find(({ condition }) => condition === change.type);
  if (!alert) return;
  if (endsTrouble(change)) recordRecovery(alert, change.reason, event, time);
  else recordUnknown(alert, time);
}

/** Turns throttling that has lasted into an alert. Returns when to look again. */
export function reviewThrottling(watched: Watched, time: number): number {
  const { throttled } = watched;
  if (!throttled) return Infinity;
  const due = throttlingDue(throttled.trouble);
  if (due > time) return due;
  delete watched.throttled;
  raise(watched, 'Ready', throttled, time);
  return Infinity;
}
