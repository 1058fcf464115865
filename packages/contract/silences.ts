import { z } from 'zod';
import { ANY_CONDITION, conditionChoiceSchema } from './conditions.ts';
import { actorNameSchema } from './grants.ts';
import { selectorSchema } from './labels.ts';
import {
  durationSchema,
  nameSchema,
  textSchema,
  timeInputSchema,
  timeSchema,
  timeZoneSchema,
} from './values.ts';

/** The `until` of a recurring silence that was given none. Programs rely on it being a time. */
export const NO_END = '9999-12-31T23:59:59.999Z';

const scheduleRequestSchema = z.strictObject({
  cron: z
    .string()
    .max(256, { abort: true })
    .transform((text) => text.trim().replace(/\s+/g, ' '))
    .refine(
      (text) => /^[\w*,/#?-]+( [\w*,/#?-]+){4}$/.test(text),
      'must be five fields (minute, hour, day, month, weekday), such as "0 2 * * SUN"',
    )
    .describe('When each occurrence starts: minute, hour, day, month and weekday'),
  duration: durationSchema('1s', '30d'),
  timeZone: timeZoneSchema.default('UTC'),
});

const scheduleSchema = z.object({ cron: z.string(), duration: z.string(), timeZone: z.string() });
export type Schedule = z.infer<typeof scheduleSchema>;

/** The fields of a request, without the rule that spans them. */
export const silenceFieldsSchema = z.strictObject({
  selector: selectorSchema.optional(),
  cluster: nameSchema.optional(),
  from: timeInputSchema.optional(),
  until: timeInputSchema.optional().describe('Required unless there is a schedule'),
  comment: textSchema(1024).min(1),
  schedule: scheduleRequestSchema.optional().describe('Makes it recur, between from and until'),
  conditions: z
    .array(conditionChoiceSchema)
    .min(1)
    .max(64)
    .optional()
    .describe('The types of condition that it covers. All by default.'),
  maintenance: z
    .boolean()
    .optional()
    .describe('Leaves its time out of availability, from its creation on, if it covers Ready'),
});

export const silenceRequestSchema = silenceFieldsSchema.refine(
  ({ until, schedule }) => (until ?? schedule) !== undefined,
  { path: ['until'], error: 'is required unless there is a schedule' },
);
export type SilenceRequest = z.output<typeof silenceRequestSchema>;

export const silenceStateSchema = z.object({
  id: z.string(),
  selector: z.string(),
  cluster: z.string().nullable(),
  from: timeSchema,
  until: timeSchema.describe(`${NO_END} if it recurs with no end`),
  comment: z.string(),
  scope: z.string().optional().describe("Its creator's scope. It covers no cluster outside that."),
  schedule: scheduleSchema.optional(),
  conditions: z.array(z.string()).optional(),
  maintenance: z.literal(true).optional(),
});
export type SilenceState = z.infer<typeof silenceStateSchema>;

export const silenceSchema = silenceStateSchema
  .extend({
    created: timeSchema,
    actor: z.string(),
    actorName: actorNameSchema,
    next: z
      .array(z.object({ start: timeSchema, end: timeSchema }))
      .optional()
      .describe('With a schedule: the next 5 occurrences, starting with one that is under way'),
  })
  .meta({ id: 'Silence' });
export type Silence = z.infer<typeof silenceSchema>;

export const newSilenceSchema = silenceSchema.extend({
  clusters: z.int().describe('How many clusters it covers now'),
});
export type NewSilence = z.infer<typeof newSilenceSchema>;

/** Whether a silence covers alerts of a type of condition. */
export const coversCondition = ({ conditions }: SilenceState, type: string): boolean =>
  !conditions || conditions.includes(type) || conditions.includes(ANY_CONDITION);
