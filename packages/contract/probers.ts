import { z } from 'zod';
import { conditionStateSchema } from './conditions.ts';
import { timeSchema } from './values.ts';

export const proberSchema = z
  .object({
    id: z.string().describe('Its host name and a suffix that is new at each start'),
    location: z.string(),
    clusters: z.int().describe('How many clusters it probes'),
    since: timeSchema.describe('Since when it has run without a break'),
    badPaths: z.int().describe('How many more are its share, but are reached only by others'),
    state: z
      .enum(['sharing', 'leaving', 'partitioned'])
      .describe(
        '`leaving` while it hands its clusters over; `partitioned` with ROLLCALL_PARTITIONS',
      ),
  })
  .meta({ id: 'Prober' });
export type Prober = z.infer<typeof proberSchema>;

/** One prober fails to reach a cluster that another reaches. */
export const badPathSchema = z
  .object({
    location: z.string().describe('Of the prober that fails'),
    reason: z.string(),
    message: z.string(),
    since: timeSchema,
    probedFrom: z.string().nullable().describe('The location of the prober that stands in'),
  })
  .meta({ id: 'BadPath' });
export type BadPath = z.infer<typeof badPathSchema>;

/** False while the probers of a location fail to reach many clusters that others reach. */
export const locationConditionSchema = conditionStateSchema
  .pick({ status: true, reason: true, message: true, lastTransitionTime: true })
  .extend({ type: z.literal('Probing'), location: z.string() });
export type LocationCondition = z.infer<typeof locationConditionSchema>;
