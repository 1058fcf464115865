import type { SubscriptionKind } from '#contract';
import { alertmanager } from './alertmanager.ts';
import { pagerduty } from './pagerduty.ts';
import type { Channel } from './receiver.ts';
import { slack } from './slack.ts';
import { webhook } from './webhook.ts';

export const channels: Record<SubscriptionKind, Channel> = {
  webhook,
  alertmanager,
  slack,
  pagerduty,
};
