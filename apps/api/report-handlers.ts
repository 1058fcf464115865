import { type reportRoutes, routes } from '#contract';
import { listProbers } from '#registry/health';
import { clusterUptime, fleetUptime, listVersions, orgMetrics, Searcher } from '#registry/reports';
import type { ApiContext } from './context.ts';
import type { Handlers } from './mount-routes.ts';
import type { Replies } from './replies.ts';
import { lifetime } from './stream.ts';

export function reportHandlers(
  { registry, accessRecorder, recheck, stopping }: ApiContext,
  replies: Replies,
): Handlers<typeof reportRoutes> {
  const searcher = new Searcher(registry, accessRecorder);
  return {
    async search({ principal, org, query, request, response }) {
      const stream = replies.open(org, response);
      const signal = lifetime(response, stopping, Infinity);
      function send(lines: string): Promise<void> {
        if (!response.headersSent) {
          const headers = { 'Content-Type': routes.search.stream, 'X-Accel-Buffering': 'no' };
          response.writeHead(200, headers).flushHeaders();
        }
        return stream.send(lines);
      }
      const caller = { send, signal, recheck: () => recheck(request, { isOpenStream: true }) };
      try {
        await searcher.run(principal, query, caller);
        response.end();
      } catch (error) {
        if (!signal.aborted && !response.destroyed) throw error;
        response.destroy();
      }
    },

    listVersions: async ({ org, query }) => ({
      versions: await listVersions(registry, org, query.selector),
    }),

    getUptime: ({ org, name, query }) => clusterUptime(registry, org, name, query),

    listUptime: ({ org, query }) => fleetUptime(registry, org, query),

    listProbers: async () => ({ probers: await listProbers(registry.db) }),

    async getMetrics({ org, response }) {
      const { type, text } = await orgMetrics(registry, org);
      return replies.send(org, response, text, type);
    },
  };
}
