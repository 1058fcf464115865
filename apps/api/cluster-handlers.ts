import type { Response } from 'express';
import type { Cluster, clusterRoutes } from '#contract';
import { agentManifest } from '#registry/agents';
import { endpointFor, getCluster, listClusters } from '#registry/clusters';
import { listHeartbeats, liveStatus, refreshCluster } from '#registry/health';
import {
  registerCluster,
  removeCluster,
  rotateAgentToken,
  updateCluster,
} from '#registry/lifecycle';
import type { ApiContext } from './context.ts';
import { dryRunOf, type Handlers } from './mount-routes.ts';
import { ifMatch } from './read-request.ts';

function withEtag(response: Response, cluster: Cluster): Cluster {
  response.setHeader('ETag', `"${cluster.revision}"`);
  return cluster;
}

export const clusterHandlers = ({
  registry,
  publicEndpoint,
}: ApiContext): Handlers<typeof clusterRoutes> => ({
  async registerCluster({ principal, body, query, response }) {
    const { dryRun } = dryRunOf({ query, response });
    const cluster = await registerCluster(registry, principal, body, { dryRun });
    return dryRun ? cluster : withEtag(response.location(`/v1/clusters/${cluster.name}`), cluster);
  },

  listClusters: ({ org, query }) => listClusters(registry, org, query),

  getCluster: async ({ org, name, query, response }) =>
    withEtag(response, await getCluster(registry, org, name, query.asOf)),

  updateCluster: async ({ principal, name, body, request, response }) =>
    withEtag(response, await updateCluster(registry, principal, name, body, ifMatch(request))),

  removeCluster: async ({ principal, name, request }) => ({
    removed: await removeCluster(registry, principal, name, ifMatch(request)),
  }),

  createAgentToken: async ({ principal, name, body }) => ({
    agentToken: await rotateAgentToken(registry, principal, name, body),
  }),

  getAgentManifest: async ({ org, name, query }) =>
    agentManifest(await getCluster(registry, org, name), publicEndpoint(org), query),

  getClusterStatus: ({ org, name }) => liveStatus(registry, org, name),

  refreshCluster: async ({ principal, name, response }) =>
    withEtag(response, await refreshCluster(registry, principal, name)),

  listHeartbeats: async ({ org, name, query }) => ({
    heartbeats: await listHeartbeats(registry, org, name, query),
  }),

  listProviders: ({ org }) =>
    Promise.resolve({
      providers: registry.credentialResolver
        .providersOf(org)
        .map(({ name, aws, servers }) => ({ name, kind: aws ? 'aws' : 'exec', servers }) as const),
    }),

  getClusterEndpoint: async ({ org, name, query, request }) => ({
    serverAddress: await endpointFor(registry, org, name, query.clientIp ?? request.ip ?? '::'),
  }),
});
