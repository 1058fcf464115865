import { z } from 'zod';
import * as access from './access.ts';
import * as clusters from './clusters.ts';
import * as conditions from './conditions.ts';
import * as events from './events.ts';
import { ipSchema } from './values.ts';

/** Who may call a route: a role or any stronger one, or the operator alone. */
export type Clearance = access.Role | 'operator';

export interface Route {
  /** The method and the path, where `{name}` stands for a resource's name. */
  at: `${'GET' | 'POST' | 'PATCH' | 'DELETE'} /v1/${string}`;
  summary: string;
  needs: Clearance;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** Request headers that the route honours. */
  headers?: readonly string[];
  status?: 201;
  /** The JSON reply or, for a stream, one of its items. */
  response: z.ZodType;
  /** The media type of a reply that is not JSON. */
  stream?: string;
}

const removedSchema = z.object({ removed: z.boolean() });

/** The REST API. The server's handlers, the client and the OpenAPI file all follow this table. */
export const routes = {
  registerCluster: {
    at: 'POST /v1/clusters',
    summary: 'Register a cluster, or rotate its credential if the name exists',
    needs: 'editor',
    query: clusters.registrationQuerySchema,
    body: clusters.registrationSchema,
    status: 201,
    response: clusters.clusterSchema,
  },
  listClusters: {
    at: 'GET /v1/clusters',
    summary: 'List clusters',
    needs: 'viewer',
    query: clusters.clusterListQuerySchema,
    response: clusters.clusterListSchema,
  },
  getCluster: {
    at: 'GET /v1/clusters/{name}',
    summary: 'Get a cluster. Its ETag is its revision in quotes, and ignores health.',
    needs: 'viewer',
    query: clusters.clusterQuerySchema,
    response: clusters.clusterSchema,
  },
  updateCluster: {
    at: 'PATCH /v1/clusters/{name}',
    summary: "Change a cluster's settings",
    needs: 'editor',
    body: clusters.clusterPatchSchema,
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
  getClusterStatus: {
    at: 'GET /v1/clusters/{name}/status',
    summary: 'Ask a cluster for its version now',
    needs: 'viewer',
    response: conditions.liveStatusSchema,
  },
  listHeartbeats: {
    at: 'GET /v1/clusters/{name}/heartbeats',
    summary: 'List recent probe rounds, newest first',
    needs: 'viewer',
    query: conditions.heartbeatQuerySchema,
    response: z.object({ heartbeats: z.array(conditions.heartbeatSchema) }),
  },
  getClusterEndpoint: {
    at: 'GET /v1/clusters/{name}/endpoint',
    summary: "Choose the address of a cluster for a client's IP, by default the caller's",
    needs: 'viewer',
    query: z.strictObject({ clientIp: ipSchema.optional() }),
    response: z.object({ serverAddress: z.string() }),
  },
  listEvents: {
    at: 'GET /v1/events',
    summary: 'Read the log',
    needs: 'viewer',
    query: events.eventQuerySchema,
    response: events.eventPageSchema,
  },
  watchEvents: {
    at: 'GET /v1/watch',
    summary: 'Follow the log as server-sent events, each with its position as id',
    needs: 'viewer',
    query: events.watchQuerySchema,
    headers: ['Last-Event-ID'],
    response: events.eventSchema,
    stream: 'text/event-stream',
  },
  getAuditHead: {
    at: 'GET /v1/audit/head',
    summary: "Get the log's last position and hash, signed",
    needs: 'viewer',
    response: events.signedHeadSchema,
  },
  exportAudit: {
    at: 'GET /v1/audit/export',
    summary: 'Export the whole log as JSON Lines',
    needs: 'viewer',
    response: events.eventSchema,
    stream: 'application/x-ndjson',
  },
  whoami: {
    at: 'GET /v1/whoami',
    summary: "Show the caller's org and role",
    needs: 'viewer',
    response: access.whoamiSchema,
  },
  createToken: {
    at: 'POST /v1/tokens',
    summary: 'Create an API token',
    needs: 'admin',
    body: access.tokenRequestSchema,
    status: 201,
    response: access.newTokenSchema,
  },
  listTokens: {
    at: 'GET /v1/tokens',
    summary: 'List API tokens',
    needs: 'admin',
    response: z.object({ tokens: z.array(access.tokenSchema) }),
  },
  revokeToken: {
    at: 'DELETE /v1/tokens/{name}',
    summary: 'Revoke an API token and end its open watches',
    needs: 'admin',
    response: removedSchema,
  },
  createOrg: {
    at: 'POST /v1/orgs',
    summary: 'Create an org and its first admin token',
    needs: 'operator',
    body: access.orgRequestSchema,
    status: 201,
    response: access.newOrgSchema,
  },
  listOrgs: {
    at: 'GET /v1/orgs',
    summary: 'List orgs',
    needs: 'operator',
    response: z.object({ orgs: z.array(access.orgSchema) }),
  },
  updateOrg: {
    at: 'PATCH /v1/orgs/{name}',
    summary: 'Change the ranges granted to an org',
    needs: 'operator',
    body: access.orgPatchSchema,
    response: access.orgSchema,
  },
  replaceOrgToken: {
    at: 'POST /v1/orgs/{name}/tokens',
    summary: "Revoke an org's token named admin and issue a new one",
    needs: 'operator',
    status: 201,
    response: access.newTokenSchema,
  },
} as const satisfies Record<string, Route>;

export type Routes = typeof routes;
export type RouteName = keyof Routes;

export function splitRoute(route: Route): { method: string; path: string } {
  const space = route.at.indexOf(' ');
  return { method: route.at.slice(0, space), path: route.at.slice(space + 1) };
}
