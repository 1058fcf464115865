import { type gatewayRoutes, routes } from '#contract';
import {
  fleetKubeconfig,
  gatewayOf,
  listFleetNamespaces,
  listWithinReach,
} from '#registry/gateway';
import type { Door } from './door.ts';
import type { Handlers } from './mount-routes.ts';
import { bearerToken } from './read-request.ts';
import { lifetime } from './stream.ts';

export const gatewayHandlers = ({ registry, stopping }: Door): Handlers<typeof gatewayRoutes> => ({
  getGateway: ({ org }) => Promise.resolve(gatewayOf(registry, org)),

  async getKubeconfig({ principal, org, query, request, response }) {
    const clusters = await listWithinReach(registry, principal, query.selector);
    const text = fleetKubeconfig(gatewayOf(registry, org), clusters, bearerToken(request));
    response.setHeader('Content-Type', routes.getKubeconfig.stream).end(text);
  },

  listNamespaces: async ({ principal, query, response }) => ({
    clusters: await listFleetNamespaces(
      registry,
      principal,
      query,
      lifetime(response, stopping, Infinity),
    ),
  }),
});
