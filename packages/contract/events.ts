import { z } from 'zod';
import { tokenSchema } from './access.ts';
import { subscriptionStateSchema } from './alerts.ts';
import { syncStateSchema } from './bridge.ts';
import { checkStateSchema } from './checks.ts';
import { shownSettingsSchema } from './cluster-settings.ts';
import { clusterSchema, connectionFactsSchema, inventorySchema } from './clusters.ts';
import { conditionStateSchema } from './conditions.ts';
import { accessSchema } from './gateway.ts';
import { actorNameSchema, grantStateSchema } from './grants.ts';
import { labelsSchema } from './labels.ts';
import { locationConditionSchema } from './probers.ts';
import { silenceStateSchema } from './silences.ts';
import { sourceConditionSchema, sourceStateSchema } from './sources.ts';
import {
  nameSchema,
  positionSchema,
  queryIntegerSchema,
  textSchema,
  timeInputSchema,
  timeSchema,
} from './values.ts';

const envelopeSchema = z.object({
  position: z.int(),
  org: z.string(),
  time: timeSchema,
  actor: z.string().describe('root, token:<name>, oidc:<username> or system:<role>'),
  actorName: actorNameSchema,
  version: z.int().describe('The schema version of `data`'),
  hash: z.string(),
});

const orgEvent = <Type extends string, Data extends z.ZodType>(type: Type, data: Data) =>
  envelopeSchema.extend({ type: z.literal(type), data });

const clusterEvent = <Type extends string, Data extends z.ZodType>(type: Type, data: Data) =>
  orgEvent(type, data).extend({ cluster: z.string(), uid: z.string() });

const someSettingsSchema = shownSettingsSchema.partial();
const namedSchema = z.object({ name: z.string(), uid: z.string() });
const rangesSchema = z.object({ allowedCidrs: z.array(z.string()) });

export const eventSchema = z
  .discriminatedUnion('type', [
    clusterEvent(
      'ClusterRegistered',
      connectionFactsSchema
        .extend(shownSettingsSchema.shape)
        .extend({ ...inventorySchema.shape, source: clusterSchema.shape.source }),
    ),
    clusterEvent(
      'ClusterRotated',
      connectionFactsSchema.extend({
        previous: connectionFactsSchema.omit({ caData: true }).extend({
          revoked: z.literal(true).optional().describe("An agent's older tokens ended at once"),
        }),
      }),
    ),
    clusterEvent('ClusterUpdated', someSettingsSchema.extend({ previous: someSettingsSchema })),
    clusterEvent('ClusterDeregistered', z.object({})),
    clusterEvent(
      'ClusterConditionChanged',
      conditionStateSchema.extend({
        removed: z
          .literal(true)
          .optional()
          .describe(
            "The cluster no longer has the condition, because the org's check is gone from it",
          ),
        previous: conditionStateSchema
          .pick({ status: true, reason: true, lastTransitionTime: true })
          .nullable(),
      }),
    ),
    clusterEvent('ClusterInventoryChanged', inventorySchema.extend({ previous: inventorySchema })),
    clusterEvent('ClusterAccessed', accessSchema),
    orgEvent('OrgCreated', rangesSchema),
    orgEvent('OrgUpdated', rangesSchema.extend({ previous: rangesSchema })),
    orgEvent('TokenCreated', tokenSchema.omit({ created: true })),
    orgEvent('TokenRevoked', z.object({ name: z.string() })),
    orgEvent('SubscriptionCreated', subscriptionStateSchema),
    orgEvent(
      'SubscriptionUpdated',
      subscriptionStateSchema.extend({ previous: subscriptionStateSchema.partial() }),
    ),
    orgEvent('SubscriptionSecretRotated', subscriptionStateSchema),
    orgEvent('SubscriptionDeleted', namedSchema),
    orgEvent('SilenceCreated', silenceStateSchema),
    orgEvent(
      'SilenceDeleted',
      silenceStateSchema
        .pick({ id: true, cluster: true, selector: true, comment: true })
        .partial({ cluster: true, selector: true, comment: true }),
    ),
    orgEvent('SourceCreated', sourceStateSchema),
    orgEvent('SourceUpdated', sourceStateSchema.extend({ previous: sourceStateSchema })),
    orgEvent(
      'SourceConditionChanged',
      namedSchema.extend({ labels: labelsSchema, ...sourceConditionSchema.shape }),
    ),
    orgEvent('SourceDeleted', namedSchema),
    orgEvent('SyncCreated', syncStateSchema),
    orgEvent('SyncUpdated', syncStateSchema.extend({ previous: syncStateSchema })),
    orgEvent('SyncPruneRequested', namedSchema),
    orgEvent('SyncDeleted', namedSchema),
    orgEvent('CheckCreated', checkStateSchema),
    orgEvent('CheckUpdated', checkStateSchema.extend({ previous: checkStateSchema.partial() })),
    orgEvent('CheckDeleted', namedSchema),
    orgEvent('GrantCreated', grantStateSchema),
    orgEvent('GrantUpdated', grantStateSchema.extend({ previous: grantStateSchema.partial() })),
    orgEvent('GrantDeleted', z.object({ name: z.string() })),
    orgEvent('LocationConditionChanged', locationConditionSchema),
    orgEvent('BackupRestored', z.object({ lastPosition: z.int(), lastTime: timeSchema })),
  ])
  .meta({ id: 'Event' });

export type RollcallEvent = z.infer<typeof eventSchema>;
export type EventType = RollcallEvent['type'];
export type EventOf<Type extends EventType> = Extract<RollcallEvent, { type: Type }>;
export type ClusterEvent = Extract<RollcallEvent, { cluster: string }>;

export const isClusterEvent = (event: object): event is ClusterEvent => 'cluster' in event;

export const eventTypes: EventType[] = eventSchema.options.map(({ shape }) => shape.type.value);
export const eventTypeSchema = z.enum(eventTypes);

export const watchQuerySchema = z.strictObject({
  after: positionSchema.optional(),
  cluster: nameSchema.optional(),
  type: z
    .string()
    .transform((types) => types.split(','))
    .pipe(z.array(eventTypeSchema))
    .optional()
    .describe('One event type, or several separated by commas'),
});
export type WatchQuery = z.output<typeof watchQuerySchema>;

export const eventQuerySchema = watchQuerySchema.extend({
  before: positionSchema.optional(),
  limit: queryIntegerSchema(1, 1000).default(100),
  order: z.enum(['asc', 'desc']).default('asc'),
  actor: textSchema(512)
    .optional()
    .describe('An actor, such as token:ci. A bare name, such as ci, matches every kind.'),
  silence: z
    .string()
    .regex(/^[\da-f-]{8,36}$/, "must be a silence's id, or its first 8 characters")
    .optional()
    .describe("The creation and the end of one silence, by its id or the id's start"),
  withSilences: z
    .enum(['true', 'false'])
    .optional()
    .describe('With cluster: also the events of the silences that name it'),
  since: timeInputSchema.optional().describe('Events at or after this time'),
  until: timeInputSchema.optional().describe('Events at or before this time'),
});
export type EventQuery = z.output<typeof eventQuerySchema>;

export const eventPageSchema = z.object({
  events: z.array(eventSchema),
  next: z
    .int()
    .optional()
    .describe(
      'Present if more events match, even when the page is short. Send as `after`, or as `before` with order=desc',
    ),
});
export type EventPage = z.infer<typeof eventPageSchema>;

export const signedHeadSchema = z.object({
  org: z.string(),
  position: z.int().min(0),
  hash: z.string(),
  time: timeSchema,
  signature: z.string().describe('Ed25519, in base64'),
  publicKey: z.string().describe('32 bytes, in base64'),
});
export type SignedHead = z.infer<typeof signedHeadSchema>;
