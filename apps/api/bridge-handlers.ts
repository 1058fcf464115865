import type { bridgeRoutes, Source } from '#contract';
import type { Registry } from '#registry';
import * as bridge from '#registry/bridge';
import { confirmRemoval, previewSource, removeSource } from '#registry/lifecycle';
import { dryRunOf, type Handlers } from './mount-routes.ts';

export function bridgeHandlers(registry: Registry): Handlers<typeof bridgeRoutes> {
  /** Saves a source or, in a dry run, says what it would do. */
  async function saveSource(
    call: Parameters<typeof dryRunOf>[0] & { org: string },
    save: (options: { dryRun: boolean }) => Promise<Source>,
  ): Promise<Source> {
    const options = dryRunOf(call);
    const source = await save(options);
    return options.dryRun ? previewSource(registry, call.org, source) : source;
  }

  return {
    createSource: (call) =>
      saveSource(call, (options) =>
        bridge.createSource(registry, call.principal, call.body, options),
      ),

    listSources: async ({ org }) => ({ sources: await bridge.listSources(registry, org) }),

    getSource: ({ org, name }) => bridge.getSource(registry, org, name),

    updateSource: (call) =>
      saveSource(call, (options) =>
        bridge.updateSource(registry, call.principal, call.name, call.body, options),
      ),

    confirmSource: async ({ principal, name, body }) => ({
      clusters: await confirmRemoval(registry, principal, name, body.count),
    }),

    removeSource: async ({ principal, name, query }) => ({
      removed: await removeSource(registry, principal, name, query.prune === 'true'),
    }),

    createSync: (call) => bridge.createSync(registry, call.principal, call.body, dryRunOf(call)),

    listSyncs: async ({ org }) => ({ syncs: await bridge.listSyncs(registry, org) }),

    getSync: ({ org, name }) => bridge.getSync(registry, org, name),

    updateSync: (call) =>
      bridge.updateSync(registry, call.principal, call.name, call.body, dryRunOf(call)),

    removeSync: async ({ principal, name, query }) => ({
      removed: await bridge.removeSync(registry, principal, name, {
        prune: query.prune === 'true',
      }),
    }),
  };
}
