import type { bridgeRoutes } from '#contract';
import type { Registry } from '#registry';
import * as bridge from '#registry/bridge';
import { removeSource } from '#registry/lifecycle';
import type { Handlers } from './mount-routes.ts';

export const bridgeHandlers = (registry: Registry): Handlers<typeof bridgeRoutes> => ({
  createSource: ({ principal, body }) => bridge.createSource(registry, principal, body),

  listSources: async ({ org }) => ({ sources: await bridge.listSources(registry, org) }),

  getSource: ({ org, name }) => bridge.getSource(registry, org, name),

  removeSource: async ({ principal, name, query }) => ({
    removed: await removeSource(registry, principal, name, query.prune === 'true'),
  }),

  createSync: ({ principal, body }) => bridge.createSync(registry, principal, body),

  listSyncs: async ({ org }) => ({ syncs: await bridge.listSyncs(registry, org) }),

  getSync: ({ org, name }) => bridge.getSync(registry, org, name),

  removeSync: async ({ principal, name, query }) => ({
    removed: await bridge.removeSync(registry, principal, name, { prune: query.prune === 'true' }),
  }),
});
