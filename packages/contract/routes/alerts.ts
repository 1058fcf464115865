import { z } from 'zod';
import * as alerts from '../alerts.ts';
import { dryRunQuerySchema, removedSchema, type Route } from './route.ts';
import * as silences from '../silences.ts';

export const alertRoutes = {
  listAlerts: {
    at: 'GET /v1/alerts',
    summary: 'List what fires now, silenced or not',
    needs: 'viewer',
    response: z.object({ alerts: z.array(alerts.alertSchema) }),
  },
  createSubscription: {
    at: 'POST /v1/subscriptions',
    summary: 'Subscribe a receiver to alerts or events',
    needs: 'admin',
    query: dryRunQuerySchema,
    body: alerts.subscriptionRequestSchema,
    status: 201,
    response: alerts.newSubscriptionSchema,
  },
  listSubscriptions: {
    at: 'GET /v1/subscriptions',
    summary: 'List subscriptions',
    needs: 'viewer',
    response: z.object({ subscriptions: z.array(alerts.subscriptionSchema) }),
  },
  getSubscription: {
    at: 'GET /v1/subscriptions/{name}',
    summary: 'Get a subscription and the state of its deliveries',
    needs: 'viewer',
    response: alerts.subscriptionSchema,
  },
  updateSubscription: {
    at: 'PATCH /v1/subscriptions/{name}',
    summary: 'Change a subscription',
    needs: 'admin',
    query: dryRunQuerySchema,
    body: alerts.subscriptionPatchSchema,
    response: alerts.subscriptionSchema,
  },
  removeSubscription: {
    at: 'DELETE /v1/subscriptions/{name}',
    summary: 'Remove a subscription with its destination and its deliveries',
    needs: 'admin',
    response: removedSchema,
  },
  testSubscription: {
    at: 'POST /v1/subscriptions/{name}/test',
    summary: 'Send a test now, once, and report how it went',
    needs: 'admin',
    response: alerts.deliverySchema,
  },
  rotateSubscriptionSecret: {
    at: 'POST /v1/subscriptions/{name}/rotate-secret',
    summary: 'Give a webhook a new secret. The old one signs too for 24 hours.',
    needs: 'admin',
    response: alerts.newSubscriptionSchema,
  },
  listDeliveries: {
    at: 'GET /v1/subscriptions/{name}/deliveries',
    summary: "List a subscription's deliveries, newest first",
    needs: 'viewer',
    query: alerts.deliveryQuerySchema,
    response: z.object({ deliveries: z.array(alerts.deliverySchema) }),
  },
  createSilence: {
    at: 'POST /v1/silences',
    summary:
      'Hold back triggers for a time, or on a schedule. With no selector and no cluster, all of them.',
    needs: 'editor',
    query: dryRunQuerySchema,
    body: silences.silenceRequestSchema,
    status: 201,
    response: silences.newSilenceSchema,
  },
  listSilences: {
    at: 'GET /v1/silences',
    summary: 'List the silences that have not ended',
    needs: 'viewer',
    response: z.object({ silences: z.array(silences.silenceSchema) }),
  },
  getSilence: {
    at: 'GET /v1/silences/{name}',
    summary: 'Get a silence by its id',
    needs: 'viewer',
    response: silences.silenceSchema,
  },
  removeSilence: {
    at: 'DELETE /v1/silences/{name}',
    summary: 'End a silence now, by its id',
    needs: 'editor',
    response: removedSchema,
  },
} as const satisfies Record<string, Route>;
