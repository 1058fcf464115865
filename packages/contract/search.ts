import { z } from 'zod';
import { selectorSchema } from './labels.ts';
import { durationSchema, nameSchema, textSchema } from './values.ts';

export const searchQuerySchema = z.strictObject({
  resource: z
    .string()
    .trim()
    .regex(/^[a-z\d][a-z\d.-]{0,252}$/i, 'must be one resource, such as pods or deployments.apps')
    .describe('As kubectl spells it: `pods`, `po`, `Pod`, `deployments.apps`'),
  selector: selectorSchema.optional().describe('The labels of the clusters to ask'),
  namespace: nameSchema.optional().describe('By default, all that the caller may read'),
  labelSelector: selectorSchema.optional().describe('The labels of the objects'),
  fieldSelector: textSchema(2048).trim().optional(),
  name: textSchema(253)
    .trim()
    .regex(/^(?!\.\.?$)[^/%\p{Cc}]+$/u, "must be an object's name, with no / or %")
    .optional(),
  image: textSchema(512)
    .trim()
    .min(1, 'must not be empty')
    .optional()
    .describe('Text that the name or digest of one of its images holds, in any case'),
  columns: z
    .enum(['default', 'wide'])
    .optional()
    .describe("Gives `table` lines with kubectl's columns, in place of `object` lines"),
  timeout: durationSchema('100ms', '5m')
    .optional()
    .describe('For each request to a cluster, from 100ms to 5m. 10s by default.'),
  progress: z.enum(['true', 'false']).optional().describe('Adds `progress` lines'),
});
export type SearchQuery = z.output<typeof searchQuerySchema>;

const foundObjectSchema = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string(), namespace: z.string().optional() }),
});
export type FoundObject = z.infer<typeof foundObjectSchema>;

const searchResultSchema = z.object({ cluster: z.string(), object: foundObjectSchema });

const tableRowSchema = z.object({
  name: z.string(),
  namespace: z.string().optional(),
  cells: z.array(z.union([z.string(), z.number(), z.null()])),
});
export type TableRow = z.infer<typeof tableRowSchema>;

const searchTableSchema = z
  .object({
    cluster: z.string(),
    table: z.object({
      apiVersion: z.string(),
      kind: z.string(),
      columns: z.array(z.string()),
      rows: z.array(tableRowSchema),
    }),
  })
  .describe("With `columns`: some of a cluster's objects, as kubectl shows them");
export type SearchTable = z.infer<typeof searchTableSchema>;

/** The start of the error of a cluster that has no such type of resource. */
export const NOT_SERVED = 'NotServed: ';

const searchErrorSchema = z.object({
  cluster: z.string(),
  error: z
    .string()
    .describe('A reason, such as Timeout, Forbidden or NotServed, `: ` and a message'),
});
export type SearchError = z.infer<typeof searchErrorSchema>;

const searchProgressSchema = z.object({
  asked: z.int(),
  finished: z.int(),
  outOfReach: z.int().describe("Clusters that match, but lie outside the caller's rights"),
  limited: z.int().describe('Clusters in which the caller may search only some namespaces'),
  namespaced: z.boolean().describe('Whether any cluster so far keeps the resource in namespaces'),
});
export type SearchProgress = z.infer<typeof searchProgressSchema>;

export const searchLineSchema = z.union([
  searchResultSchema,
  searchTableSchema,
  searchErrorSchema,
  z.object({ progress: searchProgressSchema }),
  z
    .object({ done: z.object({ asked: z.int(), answered: z.int() }) })
    .describe('The last line. The result is whole only if it comes, and the numbers are equal.'),
]);
export type SearchLine = z.infer<typeof searchLineSchema>;
