import { z } from 'zod';
import { problemsSchema, statusShape } from './bridge.ts';
import { conditionStateSchema } from './conditions.ts';
import { labelsPatchSchema, labelsSchema, labelValueSchema, selectorSchema } from './labels.ts';
import { nameSchema, textSchema, timeSchema } from './values.ts';

export const sourceKindSchema = z.enum([
  'ClusterProfile',
  'Cluster',
  'ArgoCD',
  'ClusterAPI',
  'Kubeconfig',
  'EKS',
]);
export type SourceKind = z.infer<typeof sourceKindSchema>;

export const awsRegionSchema = z
  .string()
  .regex(/^[a-z]{2,4}(-[a-z]{1,16}){1,2}-\d{1,2}$/, 'must be an AWS region, such as eu-west-1');

export const roleArnSchema = z
  .string()
  .regex(
    /^arn:aws[a-z-]{0,16}:iam::\d{12}:role\/[\w+=,.@/-]{1,576}$/,
    'must be like arn:aws:iam::111122223333:role/NAME',
  );

const fieldsSchema = z
  .strictObject({
    cluster: nameSchema.describe('The hub: the registered cluster that holds the objects'),
    namespace: nameSchema.describe('Where they are. ClusterAPI reads all namespaces without it.'),
    consumer: labelValueSchema
      .min(1)
      .describe("ClusterProfile: use this consumer's labelled Secrets, and no credential provider"),
    key: z
      .string()
      .regex(/^[\w.-]{1,253}$/, "must be a key of a Secret's data, such as value")
      .describe("Kubeconfig: the key of each Secret's data that holds the kubeconfig"),
    provider: textSchema(253).min(1).describe("EKS: an aws provider from the operator's file"),
    regions: z.array(awsRegionSchema).min(1).max(64).describe('EKS: the regions to list'),
    roleArn: roleArnSchema.describe('EKS: the role that lists the clusters and signs in to them'),
    labelSelector: selectorSchema.describe('Only the entries with these labels'),
    labels: labelsSchema.describe("Added to each cluster. They win over an entry's own."),
    impersonate: z
      .boolean()
      .describe('Each cluster impersonates from the moment that it is imported'),
    namePrefix: z
      .string()
      .regex(/^[a-z0-9][a-z0-9-]{0,39}$/, 'must be up to 40 lower-case letters, digits and hyphens')
      .describe("Put before each cluster's name, such as eu-"),
  })
  .partial();

export type SourceField = keyof z.infer<typeof fieldsSchema>;
export const sourceFields = fieldsSchema.keyof().options;

const common: SourceField[] = ['labelSelector', 'labels', 'namePrefix', 'impersonate'];

/** The fields that each kind of source must have, and the others that it may have. */
export const sourceKindFields: Record<SourceKind, Record<'needs' | 'takes', SourceField[]>> = {
  ClusterProfile: { needs: ['cluster', 'namespace'], takes: ['consumer', ...common] },
  Cluster: { needs: ['cluster', 'namespace'], takes: common },
  ArgoCD: { needs: ['cluster', 'namespace'], takes: common },
  ClusterAPI: { needs: ['cluster'], takes: ['namespace', ...common] },
  Kubeconfig: {
    needs: ['cluster', 'namespace', 'labelSelector', 'key'],
    takes: ['labels', 'namePrefix', 'impersonate'],
  },
  EKS: { needs: ['provider', 'regions'], takes: ['roleArn', ...common] },
};

const takes = (kind: SourceKind, field: SourceField): boolean =>
  Object.values(sourceKindFields[kind]).flat().includes(field);

export const sourceRequestSchema = z
  .strictObject({ name: nameSchema, kind: sourceKindSchema, ...fieldsSchema.shape })
  .superRefine((source, context) => {
    const { kind } = source;
    for (const field of sourceFields) {
      const refuse = (message: string): void =>
        context.addIssue({ code: 'custom', path: [field], message });
      const value = source[field];
      const isBlank = value === undefined || (typeof value === 'string' && value.trim() === '');
      if (isBlank && sourceKindFields[kind].needs.includes(field))
        refuse(`is required for the kind ${kind}`);
      if (value === undefined || takes(kind, field)) continue;
      const kinds = sourceKindSchema.options.filter((other) => takes(other, field));
      refuse(`goes only with the kind ${kinds.join(', ')}`);
    }
  });
export type SourceRequest = z.output<typeof sourceRequestSchema>;

const { shape } = fieldsSchema;

export const sourcePatchSchema = fieldsSchema
  .extend({
    namespace: shape.namespace.nullable(),
    consumer: shape.consumer.nullable(),
    roleArn: shape.roleArn.nullable(),
    labelSelector: shape.labelSelector.nullable(),
    labels: labelsPatchSchema,
    namePrefix: shape.namePrefix.nullable(),
    impersonate: shape.impersonate.nullable(),
  })
  .partial()
  .describe('A JSON merge patch (RFC 7386): null removes a label or a field');
export type SourcePatch = z.output<typeof sourcePatchSchema>;

/** A source as the log records it. */
export const sourceStateSchema = z.object({
  name: nameSchema,
  kind: sourceKindSchema,
  ...shape,
  cluster: z.string().describe('The hub. Empty for a kind that has none.'),
  namespace: z.string().describe('Empty for all namespaces, and for a kind that has no hub'),
  uid: z.string(),
});
export type SourceState = z.infer<typeof sourceStateSchema>;

/** A request without the fields that say nothing, so that equal sources compare as equal. */
export function withoutBlankFields(request: SourceRequest): SourceRequest {
  const kept = { ...request };
  if (!kept.labelSelector?.trim()) delete kept.labelSelector;
  if (Object.keys(kept.labels ?? {}).length === 0) delete kept.labels;
  if (!kept.impersonate) delete kept.impersonate;
  return kept;
}

/** The request that would create a source as it stands. */
export function toSourceRequest(source: SourceState): SourceRequest {
  const { name, kind } = source;
  const given = sourceFields.filter((field) => source[field] !== undefined && source[field] !== '');
  return { name, kind, ...Object.fromEntries(given.map((field) => [field, source[field]])) };
}

/** Like a cluster's, they are True when all is well. They turn False only after a fault has lasted. */
export const sourceConditionTypes = ['SourceAvailable', 'SourceImported'] as const;

export const sourceConditionSchema = conditionStateSchema
  .pick({ status: true, reason: true, message: true, lastTransitionTime: true })
  .extend({ type: z.enum(sourceConditionTypes) });
export type SourceCondition = z.infer<typeof sourceConditionSchema>;

const sourceProblemSchema = problemsSchema.element.extend({
  state: z
    .enum(['waiting', 'skipped', 'failed'])
    .optional()
    .describe('Only a failed entry makes the source fail'),
});
export type SourceProblem = z.infer<typeof sourceProblemSchema>;

const sourceStatusSchema = z.object({
  ...statusShape,
  reason: z
    .string()
    .optional()
    .describe('NotRunning, Listing, ListFailed, ConfirmationNeeded, ImportFailed or Importing'),
  imported: z.int(),
  problems: z
    .array(sourceProblemSchema)
    .describe('Each entry that is not imported as it stands, and why'),
  held: z
    .array(z.string())
    .optional()
    .describe('The clusters that it will remove once an admin confirms'),
});
export type SourceStatus = z.infer<typeof sourceStatusSchema>;

const plannedSchema = z.object({
  action: z.enum(['import', 'update', 'keep', 'remove', 'wait', 'skip', 'fail']),
  cluster: z.string().nullable(),
  object: z.string().nullable().describe('The entry. Null for a cluster that has none any more.'),
  server: z.string().optional(),
  labels: labelsSchema.optional(),
  namespaces: z.array(z.string()).optional(),
  message: z.string(),
});
export type PlannedImport = z.infer<typeof plannedSchema>;

export const sourceSchema = sourceStateSchema
  .extend({
    created: timeSchema,
    status: sourceStatusSchema,
    conditions: z.array(sourceConditionSchema).describe('Empty until one has been False'),
    plan: z
      .array(plannedSchema)
      .optional()
      .describe('In a dry run: what it would do. No listed cluster is contacted.'),
  })
  .meta({ id: 'Source' });
export type Source = z.infer<typeof sourceSchema>;

export const confirmationSchema = z.strictObject({
  count: z.int().min(1).optional().describe('Refuse unless exactly this many clusters are held'),
});
