import { z } from 'zod';
import { clusterSettingsSchema } from './cluster-settings.ts';
import { clusterSchema } from './clusters.ts';
import { conditionChoiceSchema, conditionStatusSchema } from './conditions.ts';
import { selectorSchema } from './labels.ts';
import { nameSchema, positionSchema, queryIntegerSchema, timeInputSchema } from './values.ts';
import { versionRangeSchema } from './versions.ts';

const asOfSchema = z
  .union(
    [
      z
        .string()
        .regex(/^\d{1,15}$/)
        .transform(Number),
      z.int().min(0),
      timeInputSchema,
    ],
    'must be a position, a time with its zone, or a date',
  )
  .describe('A time or a position: answer as things then stood');

/** A position, or a time in RFC 3339. */
export type AsOf = z.output<typeof asOfSchema>;

export const clusterQuerySchema = z.strictObject({ asOf: asOfSchema.optional() });

export const clusterListQuerySchema = clusterQuerySchema.extend({
  selector: selectorSchema.optional(),
  provider: clusterSettingsSchema.shape.provider.optional(),
  version: versionRangeSchema.optional(),
  expiresBefore: timeInputSchema
    .optional()
    .describe('Clusters whose credential or certificates expire before this time, or have expired'),
  ready: z
    .enum([...conditionStatusSchema.options, 'true', 'false', 'unknown'])
    .optional()
    .describe('The status of the Ready condition'),
  failing: conditionChoiceSchema
    .optional()
    .describe('A type of condition that is False, or * for any'),
  limit: queryIntegerSchema(1, 100_000).optional(),
  cursor: nameSchema.optional().describe('`next` from the page before'),
});
export type ClusterListQuery = z.output<typeof clusterListQuerySchema>;

export const clusterListSchema = z.object({
  clusters: z.array(clusterSchema).describe('By name, without caData'),
  position: positionSchema.describe('Watch after this to miss and repeat nothing'),
  next: z
    .string()
    .optional()
    .describe('Present if more clusters match, even when the page is short'),
  unrecorded: z
    .int()
    .optional()
    .describe('Conditions in the org that read Unknown with no event, for lack of database writes'),
});
export type ClusterList = z.infer<typeof clusterListSchema>;
