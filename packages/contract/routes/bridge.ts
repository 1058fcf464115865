import { z } from 'zod';
import * as bridge from '../bridge.ts';
import * as sources from '../sources.ts';
import { dryRunQuerySchema, removedSchema, type Route } from './route.ts';

const pruneQuerySchema = z.strictObject({ prune: z.enum(['true', 'false']).optional() });

export const bridgeRoutes = {
  createSource: {
    at: 'POST /v1/sources',
    summary: 'Import the clusters that a hub or a cloud account lists, and follow them',
    needs: 'admin',
    query: dryRunQuerySchema,
    body: sources.sourceRequestSchema,
    status: 201,
    response: sources.sourceSchema,
  },
  listSources: {
    at: 'GET /v1/sources',
    summary: 'List import sources',
    needs: 'viewer',
    response: z.object({ sources: z.array(sources.sourceSchema) }),
  },
  getSource: {
    at: 'GET /v1/sources/{name}',
    summary: 'Get a source, with each entry that it left out',
    needs: 'viewer',
    response: sources.sourceSchema,
  },
  updateSource: {
    at: 'PATCH /v1/sources/{name}',
    summary: 'Change a source. Its clusters follow.',
    needs: 'admin',
    query: dryRunQuerySchema,
    body: sources.sourcePatchSchema,
    response: sources.sourceSchema,
  },
  confirmSource: {
    at: 'POST /v1/sources/{name}/confirm',
    summary: 'Remove the clusters that a source holds back, because too many left its list at once',
    needs: 'admin',
    body: sources.confirmationSchema.default({}),
    response: z.object({ clusters: z.array(z.string()).describe('Those that were removed') }),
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
    query: dryRunQuerySchema,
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
  updateSync: {
    at: 'PATCH /v1/syncs/{name}',
    summary: 'Change what a sync reads, or which clusters it writes to. It keeps its copies.',
    needs: 'admin',
    query: dryRunQuerySchema,
    body: bridge.syncPatchSchema,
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
