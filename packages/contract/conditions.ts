import { z } from 'zod';
import { queryIntegerSchema, timeInputSchema, timeSchema } from './values.ts';

/** The types that this release reports. A later one may add more, so keep those you do not know. */
export const conditionTypes = ['Ready', 'CredentialFresh', 'NodesReady'] as const;
export const conditionTypeSchema = z.enum(conditionTypes);
export type ConditionType = z.infer<typeof conditionTypeSchema> | (string & {});

export const conditionStatusSchema = z.enum(['True', 'False', 'Unknown']);
export type ConditionStatus = z.infer<typeof conditionStatusSchema>;

/** A condition as the log records it. */
export const conditionStateSchema = z.object({
  type: z.string().describe(`${conditionTypes.join(', ')}, or a type that a later release adds`),
  status: conditionStatusSchema.describe('True is always good'),
  reason: z.string(),
  message: z.string(),
  lastTransitionTime: timeSchema.describe('When `status` last changed'),
  blind: z.literal(true).optional().describe('Unknown because Rollcall itself cannot see'),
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
