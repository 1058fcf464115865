import type { checkRoutes } from '#contract';
import type { Registry } from '#registry';
import * as health from '#registry/health';
import { dryRunOf, type Handlers } from './mount-routes.ts';

export const checkHandlers = (registry: Registry): Handlers<typeof checkRoutes> => ({
  createCheck: (call) => health.createCheck(registry, call.principal, call.body, dryRunOf(call)),

  listChecks: async ({ org }) => ({ checks: await health.listChecks(registry.db, org) }),

  getCheck: ({ org, name }) => health.getCheck(registry.db, org, name),

  updateCheck: (call) =>
    health.updateCheck(registry, call.principal, call.name, call.body, dryRunOf(call)),

  removeCheck: async ({ principal, name }) => ({
    removed: await health.removeCheck(registry, principal, name),
  }),

  testCheck: ({ principal, name, body }) => health.testCheck(registry, principal, name, body),
});
