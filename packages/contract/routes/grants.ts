import { z } from 'zod';
import { clusterQuerySchema } from '../cluster-queries.ts';
import * as grants from '../grants.ts';
import { dryRunQuerySchema, removedSchema, type Route } from './route.ts';

export const grantRoutes = {
  createGrant: {
    at: 'POST /v1/grants',
    summary: 'Give rights to people who sign in',
    needs: 'admin',
    query: dryRunQuerySchema,
    body: grants.grantRequestSchema,
    status: 201,
    response: grants.grantSchema,
  },
  listGrants: {
    at: 'GET /v1/grants',
    summary: 'List grants, expired ones too',
    needs: 'admin',
    response: z.object({ grants: z.array(grants.grantSchema) }),
  },
  getGrant: {
    at: 'GET /v1/grants/{name}',
    summary: 'Get a grant',
    needs: 'admin',
    response: grants.grantSchema,
  },
  updateGrant: {
    at: 'PATCH /v1/grants/{name}',
    summary: 'Change a grant, and end the streams that it no longer allows',
    needs: 'admin',
    query: dryRunQuerySchema,
    body: grants.grantPatchSchema,
    response: grants.grantSchema,
  },
  removeGrant: {
    at: 'DELETE /v1/grants/{name}',
    summary: 'Remove a grant and end its open streams',
    needs: 'admin',
    response: removedSchema,
  },
  getClusterAccess: {
    at: 'GET /v1/clusters/{name}/access',
    summary: 'List who may change or enter a cluster, with what rights, and why',
    needs: 'viewer',
    query: clusterQuerySchema,
    response: grants.clusterAccessSchema,
  },
} as const satisfies Record<string, Route>;
