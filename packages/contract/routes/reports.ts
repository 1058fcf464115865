import { z } from 'zod';
import { proberSchema } from '../probers.ts';
import { searchLineSchema, searchQuerySchema } from '../search.ts';
import * as uptime from '../uptime.ts';
import { fleetVersionSchema, versionQuerySchema } from '../versions.ts';
import type { Route } from './route.ts';

export const reportRoutes = {
  search: {
    at: 'GET /v1/search',
    summary: "Ask clusters for objects now, with the caller's gateway rights, which is recorded",
    needs: 'viewer',
    query: searchQuerySchema,
    response: searchLineSchema,
    stream: 'application/x-ndjson',
  },
  listVersions: {
    at: 'GET /v1/versions',
    summary: 'Count the clusters of each Kubernetes version, with its end of life',
    needs: 'viewer',
    query: versionQuerySchema,
    response: z.object({ versions: z.array(fleetVersionSchema).describe('Oldest first') }),
  },
  getUptime: {
    at: 'GET /v1/clusters/{name}/uptime',
    summary: "Get a cluster's uptime, availability and outages for a period",
    needs: 'viewer',
    query: uptime.periodSchema,
    response: uptime.uptimeSchema,
  },
  listUptime: {
    at: 'GET /v1/uptime',
    summary: 'Get the same for each cluster that a selector matches at the end of the period',
    needs: 'viewer',
    query: uptime.fleetUptimeQuerySchema,
    response: uptime.fleetUptimeSchema,
  },
  listProbers: {
    at: 'GET /v1/probers',
    summary: 'List the probers that run, and their shares of the clusters of all orgs',
    needs: 'operator',
    response: z.object({ probers: z.array(proberSchema) }),
  },
  getMetrics: {
    at: 'GET /v1/metrics',
    summary: "Get the org's clusters and subscriptions in Prometheus format",
    needs: 'viewer',
    response: z.string(),
    stream: 'text/plain',
  },
} as const satisfies Record<string, Route>;
