import type { grantRoutes } from '#contract';
import type { Registry } from '#registry';
import * as access from '#registry/access';
import { clusterAccess } from '#registry/audit';
import { dryRunOf, type Handlers } from './mount-routes.ts';

export const grantHandlers = (registry: Registry): Handlers<typeof grantRoutes> => ({
  createGrant: (call) => access.createGrant(registry, call.principal, call.body, dryRunOf(call)),

  listGrants: async ({ org }) => ({ grants: await access.listGrants(registry.db, org) }),

  getGrant: ({ org, name }) => access.getGrant(registry.db, org, name),

  updateGrant: (call) =>
    access.updateGrant(registry, call.principal, call.name, call.body, dryRunOf(call)),

  removeGrant: async ({ principal, name }) => ({
    removed: await access.removeGrant(registry, principal, name),
  }),

  getClusterAccess: ({ org, name, query }) => clusterAccess(registry, org, name, query.asOf),
});
