import { z } from 'zod';

const conditionSchema = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string().optional(),
  lastTransitionTime: z.string().nullish(),
});
export type StatusCondition = z.infer<typeof conditionSchema>;

export const conditionsSchema = z.array(conditionSchema).nullish();

/** The `status` of an object that has the usual conditions. */
export const statusSchema = z.object({ conditions: conditionsSchema }).optional();

export const conditionIn = (
  status: z.infer<typeof statusSchema>,
  type: string,
): StatusCondition | undefined => status?.conditions?.find((condition) => condition.type === type);
