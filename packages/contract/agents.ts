import { z } from 'zod';
import { nameSchema, textSchema, timeSchema } from './values.ts';

export const AGENT_NAMESPACE = 'rollcall-agent';

export const agentStatusSchema = z
  .object({
    connected: z.boolean(),
    version: z.string().nullable().describe('Of the agent that connected last; null if none has'),
    since: timeSchema.nullable().describe('Since when it is connected, or gone'),
  })
  .describe('Only of a cluster that is reached through an agent, and not with asOf');
export type AgentStatus = z.infer<typeof agentStatusSchema>;

export const agentTokenSchema = z.string().describe('Shown this once');

export const agentTokenRequestSchema = z
  .strictObject({
    revoke: z
      .boolean()
      .optional()
      .describe('End the older tokens now, and not when an agent connects with the new one'),
  })
  .optional();

export const agentManifestQuerySchema = z.strictObject({
  image: textSchema(1024)
    .regex(/^[\w][\w./:@[\]-]*$/, 'must name an image, such as registry.example.com/rollcall:1.0')
    .describe('An image of Rollcall that the cluster can pull'),
  namespace: nameSchema.optional().describe(`Where the agent runs; ${AGENT_NAMESPACE} by default`),
  clusterRoles: textSchema(4096)
    .regex(/^[^\s/%,]{1,150}(,[^\s/%,]{1,150})*$/, 'must be names of ClusterRoles')
    .optional()
    .describe('More ClusterRoles for the agent, separated by commas'),
  url: z
    .url({ protocol: /^https$/, error: 'must be an https URL' })
    .max(2048)
    .regex(/^[^\s@?#]*$/, 'may have no user, query or fragment')
    .optional()
    .describe('Where the agent reaches Rollcall; ROLLCALL_PUBLIC_URL by default'),
});
export type AgentManifestQuery = z.output<typeof agentManifestQuerySchema>;

export const agentManifestSchema = z.object({
  manifest: z.string().describe('YAML for kubectl apply, without the Secret'),
  secret: z
    .object({ namespace: z.string(), name: z.string() })
    .describe('The Secret that the agent mounts, whose key `token` holds its token'),
});
export type AgentManifest = z.infer<typeof agentManifestSchema>;
