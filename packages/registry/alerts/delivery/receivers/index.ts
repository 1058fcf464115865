import type { SubscriptionKind } from '#contract';
import { alertmanager } from './alertmanager.ts';
import { pagerduty } from './pagerduty.ts';
import type { Receiver } from './receiver.ts';
import { slack } from './slack.ts';
import { webhook } from './webhook.ts';

export const receivers: Record<SubscriptionKind, Receiver> = {
  webhook,
  alertmanager,
  slack,
  pagerduty,
};
