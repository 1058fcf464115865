import { z } from 'zod';
import * as agents from '../agents.ts';
import * as queries from '../cluster-queries.ts';
import { clusterPatchSchema } from '../cluster-settings.ts';
import * as clusters from '../clusters.ts';
import * as conditions from '../conditions.ts';
import { credentialProviderSchema, registrationSchema } from '../registration.ts';
import { ipSchema } from '../values.ts';
import { dryRunQuerySchema, removedSchema, type Route } from './route.ts';

export const clusterRoutes = {
  registerCluster: {
    at: 'POST /v1/clusters',
    summary: 'Register a cluster, or rotate its credential if the name exists',
    needs: 'editor',
    query: dryRunQuerySchema,
    body: registrationSchema,
    status: 201,
    response: clusters.registeredClusterSchema,
  },
  listClusters: {
    at: 'GET /v1/clusters',
    summary: 'List clusters',
    needs: 'viewer',
    query: queries.clusterListQuerySchema,
    response: queries.clusterListSchema,
  },
  getCluster: {
    at: 'GET /v1/clusters/{name}',
    summary: 'Get a cluster. Its ETag is its revision in quotes, and ignores health.',
    needs: 'viewer',
    query: queries.clusterQuerySchema,
    response: clusters.clusterSchema,
  },
  updateCluster: {
    at: 'PATCH /v1/clusters/{name}',
    summary: "Change a cluster's settings",
    needs: 'editor',
    body: clusterPatchSchema,
    headers: ['If-Match'],
    response: clusters.clusterSchema,
  },
  removeCluster: {
    at: 'DELETE /v1/clusters/{name}',
    summary: 'Deregister a cluster and destroy its credential, without contacting it',
    needs: 'editor',
    headers: ['If-Match'],
    response: removedSchema,
  },
  createAgentToken: {
    at: 'POST /v1/clusters/{name}/agent-token',
    summary: "Issue a new token for a cluster's agents",
    needs: 'admin',
    body: agents.agentTokenRequestSchema,
    status: 201,
    response: z.object({ agentToken: agents.agentTokenSchema }),
  },
  getAgentManifest: {
    at: 'GET /v1/clusters/{name}/agent-manifest',
    summary: "Get the objects that run a cluster's agents",
    needs: 'viewer',
    query: agents.agentManifestQuerySchema,
    response: agents.agentManifestSchema,
  },
  getClusterStatus: {
    at: 'GET /v1/clusters/{name}/status',
    summary: 'Ask a cluster for its version now',
    needs: 'viewer',
    response: conditions.liveStatusSchema,
  },
  refreshCluster: {
    at: 'POST /v1/clusters/{name}/refresh',
    summary: "Take a cluster's inventory and run its checks now",
    needs: 'editor',
    response: clusters.clusterSchema,
  },
  listHeartbeats: {
    at: 'GET /v1/clusters/{name}/heartbeats',
    summary: 'List recent probe rounds, newest first',
    needs: 'viewer',
    query: conditions.heartbeatQuerySchema,
    response: z.object({ heartbeats: z.array(conditions.heartbeatSchema) }),
  },
  listProviders: {
    at: 'GET /v1/providers',
    summary: 'List the credential providers that the operator lets the org use',
    needs: 'viewer',
    response: z.object({ providers: z.array(credentialProviderSchema) }),
  },
  getClusterEndpoint: {
    at: 'GET /v1/clusters/{name}/endpoint',
    summary: "Choose the address of a cluster for a client's IP, by default the caller's",
    needs: 'viewer',
    query: z.strictObject({ clientIp: ipSchema.optional() }),
    response: z.object({ serverAddress: z.string() }),
  },
} as const satisfies Record<string, Route>;
