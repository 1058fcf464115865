import { z } from 'zod';
import { queryIntegerSchema, timeInputSchema, timeSchema } from './values.ts';

export const builtInCheckTypes = [
  'NodesReady',
  'WebhooksAvailable',
  'APIServicesAvailable',
  'ControllersRunning',
  'DNSAvailable',
  'VersionSupported',
] as const;

/** The built-in types. An org's checks and later releases add more, so keep those you do not know. */
export const conditionTypes = ['Ready', 'CredentialFresh', ...builtInCheckTypes] as const;
export const conditionTypeSchema = z.enum(conditionTypes);
export type ConditionType = z.infer<typeof conditionTypeSchema> | (string & {});

const CUSTOM_PREFIX = 'check/';

/** The type of the condition that an org's check gives. */
export const customCheckType = (name: string): string => CUSTOM_PREFIX + name;

/** The name of the org's check that gives a condition. Undefined for a built-in type. */
export const customCheckName = (type: string): string | undefined =>
  type.startsWith(CUSTOM_PREFIX) ? type.slice(CUSTOM_PREFIX.length) : undefined;

/** Whether a check gives conditions of this type. */
export const isCheckType = (type: string): boolean =>
  !['Ready', 'CredentialFresh', 'Probing', 'SourceAvailable', 'SourceImported'].includes(type);

/** One of some fixed words, or the type of an org's check. */
function typeOrCustomSchema<const Types extends readonly string[]>(types: Types) {
  const error = `must be one of ${types.join(', ')}, or check/NAME`;
  const custom = z.string().regex(/^check\/[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, error);
  return z.union([z.enum(types), custom], error);
}

export const checkTypeSchema = typeOrCustomSchema(builtInCheckTypes);

/** Stands for every type of condition, present and future. */
export const ANY_CONDITION = '*';
export const conditionChoiceSchema = typeOrCustomSchema([...conditionTypes, ANY_CONDITION]);

export const severitySchema = z.enum(['warning', 'critical']);
export type Severity = z.infer<typeof severitySchema>;

export const conditionStatusSchema = z.enum(['True', 'False', 'Unknown']);
export type ConditionStatus = z.infer<typeof conditionStatusSchema>;

/** A condition as the log records it. */
export const conditionStateSchema = z.object({
  type: z
    .string()
    .describe(`${conditionTypes.join(', ')}, check/NAME, or a type that a later release adds`),
  status: conditionStatusSchema.describe('True is always good'),
  reason: z.string(),
  message: z.string(),
  lastTransitionTime: timeSchema.describe('When `status` last changed'),
  blind: z.literal(true).optional().describe('Unknown because Rollcall itself cannot see'),
  severity: severitySchema.optional().describe('Of a check that is False'),
});
export type ConditionState = z.infer<typeof conditionStateSchema>;

export const conditionSchema = conditionStateSchema
  .extend({ lastHeartbeatTime: timeSchema.describe('When the condition was last checked') })
  .meta({ id: 'Condition' });
export type Condition = z.infer<typeof conditionSchema>;

export const conditionOf = <Found extends ConditionState>(
  cluster: { conditions: Found[] },
  type: ConditionType,
): Found | undefined => cluster.conditions.find((condition) => condition.type === type);

export const heartbeatSchema = z
  .object({
    type: z.literal('ClusterHeartbeat'),
    time: timeSchema,
    ok: z.boolean(),
    reason: z.string(),
    latencyMs: z.int(),
  })
  .meta({ id: 'Heartbeat' });
export type Heartbeat = z.infer<typeof heartbeatSchema>;

export const heartbeatQuerySchema = z.strictObject({
  since: timeInputSchema.optional(),
  limit: queryIntegerSchema(1, 1000).default(100),
});
export type HeartbeatQuery = z.output<typeof heartbeatQuerySchema>;

export const liveStatusSchema = z.discriminatedUnion('connected', [
  z.object({ connected: z.literal(true), version: z.string() }),
  z.object({ connected: z.literal(false), reason: z.string(), message: z.string() }),
]);
export type LiveStatus = z.infer<typeof liveStatusSchema>;
