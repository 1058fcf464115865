import { type gatewayRoutes, routes } from '#contract';
import { fleetKubeconfig, listUsable, NamespaceLister } from '#registry/gateway';
import type { ApiContext } from './context.ts';
import type { Handlers } from './mount-routes.ts';
import { bearerToken } from './read-request.ts';
import type { Replies } from './replies.ts';
import { lifetime } from './stream.ts';

export function gatewayHandlers(
  { registry, stopping, accessRecorder, publicEndpoint }: ApiContext,
  replies: Replies,
): Handlers<typeof gatewayRoutes> {
  const namespaces = new NamespaceLister(registry, accessRecorder);
  return {
    getGateway: ({ org }) => Promise.resolve(publicEndpoint(org)),

    async getKubeconfig({ principal, org, query, request, response }) {
      const clusters = await listUsable(registry, principal, query.selector);
      const text = fleetKubeconfig(publicEndpoint(org), clusters, bearerToken(request));
      return replies.send(org, response, text, routes.getKubeconfig.stream);
    },

    listNamespaces: async ({ principal, query, response }) => ({
      clusters: await namespaces.list(principal, query, lifetime(response, stopping, Infinity)),
    }),
  };
}
