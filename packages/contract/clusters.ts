import { z } from 'zod';
import { agentStatusSchema, agentTokenSchema } from './agents.ts';
import { shownSettingsSchema } from './cluster-settings.ts';
import { conditionSchema } from './conditions.ts';
import { badPathSchema } from './probers.ts';
import { timeSchema } from './values.ts';

const countSchema = z.int().nullable().describe('Null where the credential may not list nodes');

export const inventorySchema = z.object({
  identity: z.string().nullable().describe('The UID of kube-system, if the credential may read it'),
  kubernetesVersion: z.string(),
  nodes: countSchema,
  nvidiaGpu: countSchema,
  amdGpu: countSchema,
  ingressClasses: z.array(z.string()).nullable(),
});
export type ClusterInventory = z.infer<typeof inventorySchema>;

/** The details of a connection and its credential that are not secret. */
export const connectionFactsSchema = z.object({
  endpoint: z.string(),
  caData: z.string().optional(),
  credential: z.object({
    kind: z
      .string()
      .describe('token, certificate, token+certificate, provider, inCluster or agent'),
    generation: z.int(),
    rotated: timeSchema,
    expires: timeSchema.nullable(),
  }),
});
export type ConnectionFacts = z.infer<typeof connectionFactsSchema>;

const expirySchema = z.object({
  what: z.string().describe('Such as `credential`, `stated expiry` or `server certificate`'),
  expires: timeSchema,
});
export type Expiry = z.infer<typeof expirySchema>;

export const clusterSchema = z
  .object({
    name: z.string(),
    org: z.string(),
    uid: z.string(),
    revision: z.int().describe('The position of the last change to settings or credential'),
    registered: timeSchema,
    source: z.string().nullable().describe('The import source that registered it'),
    deregisterAt: timeSchema.nullable().describe('When its ttl passes'),
    ...connectionFactsSchema.shape,
    ...shownSettingsSchema.shape,
    ...inventorySchema.shape,
    conditions: z.array(conditionSchema),
    agent: agentStatusSchema.optional(),
    badPath: badPathSchema
      .optional()
      .describe('In the reply for one cluster, while a prober fails to reach it and another does'),
    expiring: z
      .array(expirySchema)
      .optional()
      .describe('In a list with `expiresBefore`: what expires by then, the earliest first'),
  })
  .meta({ id: 'Cluster' });
export type Cluster = z.infer<typeof clusterSchema>;

export const registeredClusterSchema = clusterSchema.extend({
  agentToken: agentTokenSchema.optional(),
});
export type RegisteredCluster = z.infer<typeof registeredClusterSchema>;
