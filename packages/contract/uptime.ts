import { z } from 'zod';
import { labelKeySchema, labelsSchema, selectorSchema } from './labels.ts';
import { timeInputSchema, timeSchema, timeZoneSchema } from './values.ts';

export const monthSchema = z
  .string()
  .trim()
  .regex(/^2\d{3}-(0[1-9]|1[0-2])$/, 'must be a month, such as 2026-11');

export const periodSchema = z.strictObject({
  since: timeInputSchema.optional().describe('30 days before `until` by default'),
  until: timeInputSchema.optional().describe('Now by default'),
  month: monthSchema.optional().describe('Such as `2026-11`, in place of `since` and `until`'),
  timeZone: timeZoneSchema.optional().describe('Of `month` and `daily`. UTC by default.'),
  daily: z.enum(['true', 'false']).optional().describe('Adds `days`, for up to 93 days'),
});
export type Period = z.output<typeof periodSchema>;

export const fleetUptimeQuerySchema = periodSchema.extend({
  selector: selectorSchema.optional(),
  groupBy: labelKeySchema.optional().describe('A label. Adds `groups`.'),
});
export type FleetUptimeQuery = z.output<typeof fleetUptimeQuerySchema>;

const ratiosShape = {
  uptime: z.number().nullable().describe('Time True over time True or False; null if neither'),
  availability: z
    .number()
    .nullable()
    .describe("The same, without maintenance and time in which Rollcall's credential was rejected"),
};

export const uptimeSchema = z
  .object({
    name: z.string(),
    labels: labelsSchema.describe('As they were at the end of the period'),
    removed: timeSchema.optional().describe('When it was removed, if it no longer exists'),
    ...ratiosShape,
    unknownSeconds: z.number(),
    downSeconds: z.number(),
    maintenanceSeconds: z.number(),
    outages: z.array(
      z.object({
        start: timeSchema,
        end: timeSchema.nullable().describe('Null if it lasts to the end of the period'),
        reason: z.string(),
      }),
    ),
    days: z
      .object({
        first: z.iso.date(),
        availability: z.array(z.number().nullable()),
        unknownSeconds: z.array(z.number()),
      })
      .optional()
      .describe('With `daily`: one entry in each list for each day of the period'),
  })
  .meta({ id: 'Uptime' });
export type Uptime = z.infer<typeof uptimeSchema>;

const uptimeGroupSchema = z.object({
  value: z.string().nullable().describe('Null for the clusters without the label'),
  clusters: z.int().describe('How many of them existed in the period'),
  ...ratiosShape,
});
export type UptimeGroup = z.infer<typeof uptimeGroupSchema>;

export const fleetUptimeSchema = z.object({
  clusters: z.array(uptimeSchema),
  groups: z
    .array(uptimeGroupSchema)
    .optional()
    .describe("With `groupBy`: the ratios of the clusters' summed times"),
});
export type FleetUptime = z.infer<typeof fleetUptimeSchema>;
