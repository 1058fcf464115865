import * as events from '../events.ts';
import type { Route } from './route.ts';

export const logRoutes = {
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
    headers: ['Last-Event-ID', 'Prefer'],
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
} as const satisfies Record<string, Route>;
