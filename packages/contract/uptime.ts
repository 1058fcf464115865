import { z } from 'zod';
import { selectorSchema } from './labels.ts';
import { timeInputSchema, timeSchema } from './values.ts';

export const periodSchema = z.strictObject({
  since: timeInputSchema.optional().describe('30 days before `until` by default'),
  until: timeInputSchema.optional().describe('Now by default'),
});
export type Period = z.output<typeof periodSchema>;

export const fleetUptimeQuerySchema = periodSchema.extend({ selector: selectorSchema.optional() });

export const uptimeSchema = z
  .object({
    name: z.string(),
    uptime: z.number().nullable().describe('Time True over time True or False; null if neither'),
    unknownSeconds: z.number(),
    downSeconds: z.number(),
    outages: z.array(
      z.object({
        start: timeSchema,
        end: timeSchema.nullable().describe('Null if it lasts to the end of the period'),
        reason: z.string(),
      }),
    ),
  })
  .meta({ id: 'Uptime' });
export type Uptime = z.infer<typeof uptimeSchema>;
