import { z } from 'zod';
import { selectorSchema } from './labels.ts';
import { nameSchema, resourceTypeSchema, textSchema, timeSchema } from './values.ts';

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

const { resource, source, target } = syncRequestSchema.shape;

export const syncPatchSchema = z
  .strictObject({
    resource: resource.partial(),
    source: source
      .extend({
        namespace: source.shape.namespace.nullable(),
        labelSelector: source.shape.labelSelector.nullable(),
        fieldSelector: source.shape.fieldSelector.nullable(),
      })
      .partial(),
    target: target.extend({ namespace: target.shape.namespace.nullable() }).partial(),
  })
  .partial()
  .describe(
    "A JSON merge patch (RFC 7386). The type of object and the copies' namespace cannot change.",
  );
export type SyncPatch = z.output<typeof syncPatchSchema>;

export const syncStateSchema = z.object({
  ...syncRequestSchema.shape,
  uid: z.string(),
  owner: z.string().optional().describe('Once it was changed: the label that its copies keep'),
});
export type SyncState = z.infer<typeof syncStateSchema>;

export const problemsSchema = z.array(z.object({ object: z.string(), message: z.string() }));
export type ObjectProblems = z.infer<typeof problemsSchema>;

export const statusShape = {
  state: z.enum(['waiting', 'ok', 'failing', 'pruning']),
  message: z.string(),
};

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

export const syncSchema = syncStateSchema
  .extend({ created: timeSchema, status: syncStatusSchema })
  .meta({ id: 'Sync' });
export type Sync = z.infer<typeof syncSchema>;
