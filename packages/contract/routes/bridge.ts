import { z } from 'zod';
import * as bridge from '../bridge.ts';
import { removedSchema, type Route } from './route.ts';

const pruneQuerySchema = z.strictObject({ prune: z.enum(['true', 'false']).optional() });

export const bridgeRoutes = {
  createSource: {
    at: 'POST /v1/sources',
    summary: "Import a hub's ClusterProfile or Cluster objects, and follow them",
    needs: 'admin',
    body: bridge.sourceRequestSchema,
    status: 201,
    response: bridge.sourceSchema,
  },
  listSources: {
    at: 'GET /v1/sources',
    summary: 'List import sources',
    needs: 'viewer',
    response: z.object({ sources: z.array(bridge.sourceSchema) }),
  },
  getSource: {
    at: 'GET /v1/sources/{name}',
    summary: 'Get a source, with each object that it could not import',
    needs: 'viewer',
    response: bridge.sourceSchema,
  },
  removeSource: {
    at: 'DELETE /v1/sources/{name}',
    summary: 'Stop importing. With prune, also deregister the clusters that it registered.',
    needs: 'admin',
    query: pruneQuerySchema,
    response: removedSchema,
  },
  createSync: {
    at: 'POST /v1/syncs',
    summary: 'Copy a resource type from one cluster to every cluster that a selector matches',
    needs: 'admin',
    body: bridge.syncRequestSchema,
    status: 201,
    response: bridge.syncSchema,
  },
  listSyncs: {
    at: 'GET /v1/syncs',
    summary: 'List syncs',
    needs: 'viewer',
    response: z.object({ syncs: z.array(bridge.syncSchema) }),
  },
  getSync: {
    at: 'GET /v1/syncs/{name}',
    summary: 'Get a sync, with the state of each target',
    needs: 'viewer',
    response: bridge.syncSchema,
  },
  removeSync: {
    at: 'DELETE /v1/syncs/{name}',
    summary: 'Stop a sync. With prune, it stays listed until its copies are deleted.',
    needs: 'admin',
    query: pruneQuerySchema,
    response: removedSchema,
  },
} as const satisfies Record<string, Route>;
