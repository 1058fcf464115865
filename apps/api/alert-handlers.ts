import type { alertRoutes } from '#contract';
import type { Registry } from '#registry';
import * as alerts from '#registry/alerts';
import { dryRunOf, type Handlers } from './mount-routes.ts';

export const alertHandlers = (
  registry: Registry,
  httpSender = new alerts.HttpSender(registry.settings),
): Handlers<typeof alertRoutes> => ({
  listAlerts: async ({ org }) => ({ alerts: await alerts.listAlerts(registry, org) }),

  createSubscription: (call) =>
    alerts.createSubscription(registry, call.principal, call.body, dryRunOf(call)),

  listSubscriptions: async ({ org }) => ({
    subscriptions: await alerts.listSubscriptions(registry, org),
  }),

  getSubscription: ({ org, name }) => alerts.getSubscription(registry, org, name),

  updateSubscription: (call) =>
    alerts.updateSubscription(registry, call.principal, call.name, call.body, dryRunOf(call)),

  removeSubscription: async ({ principal, name }) => ({
    removed: await alerts.removeSubscription(registry, principal, name),
  }),

  testSubscription: ({ principal, name }) => alerts.sendTest(registry, httpSender, principal, name),

  rotateSubscriptionSecret: ({ principal, name }) => alerts.rotateSecret(registry, principal, name),

  listDeliveries: async ({ org, name, query }) => ({
    deliveries: await alerts.listDeliveries(registry, org, name, query),
  }),

  createSilence: (call) =>
    alerts.createSilence(registry, call.principal, call.body, dryRunOf(call)),

  listSilences: async ({ org }) => ({ silences: await alerts.listSilences(registry, org) }),

  getSilence: ({ org, name }) => alerts.getSilence(registry, org, name),

  removeSilence: async ({ principal, name }) => ({
    removed: await alerts.removeSilence(registry, principal, name),
  }),
});
