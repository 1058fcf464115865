import { z } from 'zod';
import { conditionChoiceSchema, severitySchema } from './conditions.ts';
import { labelKeySchema, selectorSchema } from './labels.ts';
import {
  durationSchema,
  nameSchema,
  queryIntegerSchema,
  textSchema,
  timeSchema,
} from './values.ts';

export const subscriptionKindSchema = z.enum(['webhook', 'alertmanager', 'slack', 'pagerduty']);
export type SubscriptionKind = z.infer<typeof subscriptionKindSchema>;

const holdSchema = durationSchema('0s', '30d');
const keepFiringForSchema = z
  .string()
  .refine(
    (text) => text === 'auto' || holdSchema.safeParse(text).success,
    'must be auto, or a duration from 0s to 30d, written like 30s or 5m',
  )
  .describe(
    'How long a cluster is well before its resolve is sent: a duration, or auto, which waits only ' +
      'for a cluster that flaps. The default is 0s for webhooks, and auto for other kinds.',
  );

const rulesShape = {
  selector: selectorSchema,
  conditions: z
    .array(conditionChoiceSchema)
    .min(1)
    .max(64)
    .describe('Types of condition, or * for all, present and future'),
  types: z
    .array(z.string().max(63))
    .max(64)
    .describe('Webhook: every event of these types, in place of alerts'),
  for: durationSchema('0s', '30d'),
  keepFiringFor: keepFiringForSchema.optional(),
  groupBy: labelKeySchema.nullable().describe('PagerDuty: one incident per value of this label'),
  watchdog: z
    .boolean()
    .describe("Alertmanager, webhook: a signal that never stops, for a dead man's switch"),
  disabled: z.boolean().describe('Set when the receiver answers 410; deliveries wait meanwhile'),
};

/** The rules that decide which alerts or events a subscription is sent. */
export const subscriptionRulesSchema = z.object(rulesShape);
export type SubscriptionRules = z.infer<typeof subscriptionRulesSchema>;

export const defaultSubscriptionRules: SubscriptionRules = {
  selector: '',
  conditions: ['Ready', 'CredentialFresh'],
  types: [],
  for: '0s',
  groupBy: null,
  watchdog: false,
  disabled: false,
};

/** A subscription's keepFiringFor. One that release 0.1.0 recorded has the default of its kind. */
export const keepFiringForOf = (subscription: {
  kind: SubscriptionKind;
  keepFiringFor?: string;
}): string => subscription.keepFiringFor ?? (subscription.kind === 'webhook' ? '0s' : 'auto');

/** The rules of a subscription of this kind that sets none. */
export const defaultRulesOf = (kind: SubscriptionKind): Required<SubscriptionRules> => ({
  ...defaultSubscriptionRules,
  keepFiringFor: keepFiringForOf({ kind }),
});

const RESERVED_HEADER =
  /^(host|connection|keep-alive|upgrade|expect|te|trailer|transfer-encoding|content-.*|webhook-.*)$/i;

const headerNameSchema = z
  .string()
  .regex(/^[\w!#$%&'*+.^`|~-]{1,128}$/, 'must be an HTTP header name')
  .refine((name) => !RESERVED_HEADER.test(name), 'is set by Rollcall');
const headerValueSchema = z
  .string()
  .regex(/^[ -~]{0,8192}$/, 'must be one line of printable ASCII');

const urlSchema = textSchema(2048)
  .trim()
  .refine((url) => /^https?:\/\//i.test(url) && URL.canParse(url), 'must be an http or https URL');

const urlsSchema = z
  .array(urlSchema)
  .min(1)
  .max(8)
  .refine((urls) => new Set(urls).size === urls.length, 'must name each replica once')
  .describe('Alertmanager: the base URL of every replica, in place of url');

const destinationShape = {
  url: urlSchema.describe(
    "Alertmanager's base URL; for PagerDuty, its public Events API by default",
  ),
  headers: z
    .record(headerNameSchema, headerValueSchema)
    .refine((headers) => Object.keys(headers).length <= 32, 'at most 32 headers are allowed'),
  routingKey: z
    .string()
    .trim()
    .regex(/^[!-~]{1,255}$/, "must be PagerDuty's integration key"),
};

/** Where deliveries go. It is sealed, and never returned. */
export const destinationSchema = z.object(destinationShape).partial({ routingKey: true });

export const subscriptionRequestSchema = z
  .strictObject({ ...rulesShape, ...destinationShape, urls: urlsSchema })
  .partial()
  .extend({ name: nameSchema, kind: subscriptionKindSchema });
export type SubscriptionRequest = z.output<typeof subscriptionRequestSchema>;

export const subscriptionPatchSchema = z
  .strictObject({
    selector: rulesShape.selector.nullable(),
    conditions: rulesShape.conditions.nullable(),
    types: rulesShape.types.nullable(),
    for: rulesShape.for.nullable(),
    keepFiringFor: keepFiringForSchema.nullable(),
    groupBy: rulesShape.groupBy,
    watchdog: rulesShape.watchdog.nullable(),
    disabled: rulesShape.disabled.nullable(),
    url: destinationShape.url,
    urls: urlsSchema,
    headers: destinationShape.headers
      .nullable()
      .describe('Replaces all headers, since they cannot be read back'),
    routingKey: destinationShape.routingKey,
  })
  .partial()
  .describe('Null resets a field');
export type SubscriptionPatch = z.output<typeof subscriptionPatchSchema>;

const generationSchema = z.int().describe('Rises with each change to the URL, headers or keys');

/** A subscription as the log records it. */
export const subscriptionStateSchema = subscriptionRulesSchema.extend({
  name: z.string(),
  uid: z.string(),
  kind: subscriptionKindSchema,
  generation: generationSchema,
  receiverGeneration: z
    .int()
    .optional()
    .describe('Rises with each change to the URL or the routing key; 1 if absent'),
});
export type SubscriptionState = z.infer<typeof subscriptionStateSchema>;

const deliveryHealthSchema = z.object({
  state: z.enum(['ok', 'failing', 'disabled']),
  pending: z.int(),
  failures: z.int().describe('Attempts that failed since the last success'),
  lastError: z.string().nullable(),
  lastSuccess: timeSchema.nullable(),
});

export const subscriptionSchema = subscriptionStateSchema
  .extend({
    keepFiringFor: keepFiringForSchema,
    created: timeSchema,
    status: deliveryHealthSchema.extend({
      replicas: z
        .array(deliveryHealthSchema)
        .optional()
        .describe('With several URLs: the status of each, in their order'),
    }),
  })
  .meta({ id: 'Subscription' });
export type Subscription = z.infer<typeof subscriptionSchema>;

export const newSubscriptionSchema = subscriptionSchema.extend({
  secret: z.string().optional().describe("A webhook's signing secret, shown this once"),
});
export type NewSubscription = z.infer<typeof newSubscriptionSchema>;

const deliveryStatusSchema = z.enum(['pending', 'delivered', 'failed']);

export const deliverySchema = z
  .object({
    id: z.string().describe('The same on every attempt'),
    kind: z.enum(['trigger', 'resolve', 'event', 'test']),
    cluster: z.string().nullable(),
    about: z.string().describe('The condition, or the type of the event'),
    replica: z.int().optional().describe('With several URLs: which one it goes to, from 1'),
    formerReceiver: z
      .literal(true)
      .optional()
      .describe('A resolve for the receiver that got the trigger and was since replaced'),
    status: deliveryStatusSchema,
    attempts: z.int(),
    lastError: z.string().nullable(),
    created: timeSchema,
    finished: timeSchema.nullable(),
    nextAttempt: timeSchema.nullable(),
  })
  .meta({ id: 'Delivery' });
export type Delivery = z.infer<typeof deliverySchema>;

export const deliveryQuerySchema = z.strictObject({
  status: deliveryStatusSchema.optional(),
  limit: queryIntegerSchema(1, 1000).default(100),
});
export type DeliveryQuery = z.output<typeof deliveryQuerySchema>;

/** An alert that fires. When Rollcall itself cannot see, the condition is Probing, with no cluster. */
export const alertSchema = z
  .object({
    cluster: z.string().nullable(),
    source: z.string().optional().describe('The import source, for an alert of one'),
    location: z
      .string()
      .optional()
      .describe('For Probing: the location that has lost many clusters'),
    condition: z.string().describe("A type of a cluster's or a source's condition, or Probing"),
    severity: severitySchema,
    reason: z.string(),
    message: z.string(),
    since: timeSchema,
    silenced: z.boolean(),
  })
  .meta({ id: 'Alert' });
export type Alert = z.infer<typeof alertSchema>;
