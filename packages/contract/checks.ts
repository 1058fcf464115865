import { z } from 'zod';
import { conditionStatusSchema, severitySchema } from './conditions.ts';
import { selectorSchema } from './labels.ts';
import { nameSchema, resourceTypeSchema, textSchema, timeSchema } from './values.ts';

const MAX_EXPRESSION_LENGTH = 2000;

const resourceSchema = resourceTypeSchema.extend({
  namespace: nameSchema.optional().describe('All by default'),
  name: z
    .string()
    .regex(/^[A-Za-z\d][\w.:-]{0,252}$/, 'must be the name of a Kubernetes object')
    .optional(),
  labelSelector: selectorSchema.optional(),
});

const resourceInputSchema = resourceSchema
  .refine(({ apiVersion, kind }) => apiVersion !== 'v1' || kind !== 'Secret', {
    path: ['kind'],
    error: 'a check cannot read Secrets. Check the object that uses or makes the Secret',
  })
  .refine(({ name, labelSelector }) => name === undefined || labelSelector === undefined, {
    error: 'give name or labelSelector, not both',
  })
  .describe('The objects to read. With neither name nor labelSelector, all of the kind.');

const checkShape = {
  selector: selectorSchema.describe('The clusters on which it runs; empty for all'),
  severity: severitySchema,
  resource: resourceInputSchema,
  healthy: textSchema(MAX_EXPRESSION_LENGTH)
    .trim()
    .min(1)
    .nullable()
    .describe("A CEL expression over `object`. Without it, the object's own status decides."),
};

export const defaultCheckRules = { selector: '', severity: 'warning', healthy: null } as const;

export const checkRequestSchema = z
  .strictObject({ name: nameSchema, ...checkShape })
  .partial({ selector: true, severity: true, healthy: true });
export type CheckRequest = z.output<typeof checkRequestSchema>;

export const checkPatchSchema = z
  .strictObject({
    ...checkShape,
    selector: checkShape.selector.nullable(),
    severity: checkShape.severity.nullable(),
  })
  .partial()
  .describe('Null resets a field. `resource` is replaced whole.');
export type CheckPatch = z.output<typeof checkPatchSchema>;

/** A check as the log records it. */
export const checkStateSchema = z.object({
  name: z.string(),
  uid: z.string(),
  ...checkShape,
  resource: resourceSchema,
});
export type CheckState = z.infer<typeof checkStateSchema>;

export const checkSchema = checkStateSchema.extend({ created: timeSchema }).meta({ id: 'Check' });
export type CustomCheck = z.infer<typeof checkSchema>;

export const checkTestRequestSchema = checkPatchSchema
  .extend({
    cluster: nameSchema.optional().describe('Run it on this cluster alone, whatever its labels'),
    limit: z.int().min(1).max(100).optional().describe('How many clusters to ask; 20 by default'),
  })
  .describe('Fields replace those of the saved check. With `resource`, none needs to be saved.');
export type CheckTestRequest = z.output<typeof checkTestRequestSchema>;

export const checkTestSchema = z.object({
  results: z.array(
    z.object({
      cluster: z.string(),
      status: conditionStatusSchema,
      reason: z.string(),
      message: z.string(),
    }),
  ),
  more: z.boolean().describe('Whether more clusters match than were asked'),
});
export type CheckTest = z.infer<typeof checkTestSchema>;
