import { z } from 'zod';
import { labelValueSchema, selectorSchema } from './labels.ts';
import { nameSchema, resourceTypeSchema, textSchema, timeSchema } from './values.ts';

export const sourceKindSchema = z.enum(['ClusterProfile', 'Cluster']);

const sourceShape = {
  name: nameSchema,
  cluster: nameSchema.describe('The registered cluster that holds the objects'),
  kind: sourceKindSchema,
  namespace: nameSchema,
  consumer: labelValueSchema
    .min(1)
    .optional()
    .describe("ClusterProfile: use this consumer's labelled Secrets, and no credential provider"),
};

export const sourceRequestSchema = z
  .strictObject(sourceShape)
  .refine(({ kind, consumer }) => kind === 'ClusterProfile' || consumer === undefined, {
    path: ['consumer'],
    error: 'goes only with the kind ClusterProfile',
  });
export type SourceRequest = z.output<typeof sourceRequestSchema>;

export const syncRequestSchema = z.strictObject({
  name: nameSchema,
  resource: resourceTypeSchema,
  source: z.strictObject({
    cluster: nameSchema,
    namespace: nameSchema.optional().describe('All by default'),
    labelSelector: selectorSchema.optional(),
    fieldSelector: textSchema(2048).optional(),
  }),
  target: z.strictObject({
    selector: selectorSchema,
    namespace: nameSchema.optional().describe("Each object's own by default"),
  }),
});
export type SyncRequest = z.output<typeof syncRequestSchema>;

export const sourceStateSchema = z.object({ ...sourceShape, uid: z.string() });
export type SourceState = z.infer<typeof sourceStateSchema>;

export const syncStateSchema = z.object({ ...syncRequestSchema.shape, uid: z.string() });
export type SyncState = z.infer<typeof syncStateSchema>;

const problemsSchema = z.array(z.object({ object: z.string(), message: z.string() }));
export type ObjectProblems = z.infer<typeof problemsSchema>;

const statusShape = {
  state: z.enum(['waiting', 'ok', 'failing', 'pruning']),
  message: z.string(),
};

const sourceStatusSchema = z.object({
  ...statusShape,
  imported: z.int(),
  problems: problemsSchema.describe('Each object that is not imported as it stands, and why'),
});
export type SourceStatus = z.infer<typeof sourceStatusSchema>;

const targetSchema = z.object({
  cluster: z.string(),
  state: z.enum(['syncing', 'synced', 'failing', 'unreachable', 'left']),
  message: z.string(),
  pending: z.int().describe('Objects that are not yet in step'),
  problems: problemsSchema.describe('The first 20'),
});
export type SyncTarget = z.infer<typeof targetSchema>;

const syncStatusSchema = z.object({ ...statusShape, targets: z.array(targetSchema) });
export type SyncStatus = z.infer<typeof syncStatusSchema>;

export const sourceSchema = sourceStateSchema
  .extend({ created: timeSchema, status: sourceStatusSchema })
  .meta({ id: 'Source' });
export type Source = z.infer<typeof sourceSchema>;

export const syncSchema = syncStateSchema
  .extend({ created: timeSchema, status: syncStatusSchema })
  .meta({ id: 'Sync' });
export type Sync = z.infer<typeof syncSchema>;
