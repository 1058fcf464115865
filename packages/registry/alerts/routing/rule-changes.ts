import type { EventOf } from '#contract';
import { isEventOf } from '../../store/projection.ts';
import type { RoutingState } from './state.ts';

/** The event types that change the subscriptions and silences by which alerts are routed. */
const ruleChanges = [
  'SubscriptionCreated',
  'SubscriptionUpdated',
  'SubscriptionDeleted',
  'SilenceCreated',
  'SilenceDeleted',
] as const;

export const isRuleChange = isEventOf(ruleChanges);

/** Updates the state's subscriptions or silences, and drops the silences that have ended. */
export function applyRuleChange(
  state: RoutingState,
  event: EventOf<(typeof ruleChanges)[number]>,
): void {
  const { type, data, time } = event;
  switch (type) {
    case 'SubscriptionCreated':
    case 'SubscriptionUpdated':
      state.subscriptions = [...state.subscriptions.filter(({ uid }) => uid !== data.uid), data];
      break;
    case 'SubscriptionDeleted':
      state.subscriptions = state.subscriptions.filter(({ uid }) => uid !== data.uid);
      break;
    case 'SilenceCreated':
      state.silences.push(data);
      break;
    case 'SilenceDeleted':
      state.silences = state.silences.filter(({ id }) => id !== data.id);
      break;
  }
  state.silences = state.silences.filter(({ until }) => until > time);
}
