import { z } from 'zod';
import {
  clusterSettingsSchema,
  endpointsInputSchema,
  planningInputSchema,
} from './cluster-settings.ts';
import { nameSchema, textSchema } from './values.ts';

export const MAX_BODY_BYTES = 1024 * 1024;

const credentialTextSchema = textSchema(MAX_BODY_BYTES);
const overrides = ['context', 'server', 'tlsServerName', 'proxyUrl'] as const;

export const credentialSources = [
  'kubeconfig',
  'static',
  'credentialProvider',
  'inCluster',
  'agent',
] as const;

export const providerRequestSchema = z
  .strictObject({
    name: textSchema(253),
    server: textSchema(2048),
    caData: credentialTextSchema.optional(),
    tlsServerName: textSchema(253).optional(),
    proxyUrl: textSchema(2048).optional(),
    config: z
      .record(z.string(), z.unknown())
      .optional()
      .describe(
        "The plugin's spec.cluster.config. For an aws provider: clusterName, region and roleArn.",
      ),
    args: z.array(textSchema(4096)).max(64).optional(),
    env: z.record(z.string().regex(/^[A-Za-z_]\w{0,127}$/), textSchema(4096)).optional(),
  })
  .describe("A plugin from the operator's provider file, which gives the credential at each use");
export type ProviderRequest = z.infer<typeof providerRequestSchema>;

export const credentialProviderSchema = z.object({
  name: z.string(),
  kind: z.enum(['exec', 'aws']),
  servers: z.array(z.string()).describe('Where its credentials may be sent'),
});
export type CredentialProvider = z.infer<typeof credentialProviderSchema>;

export const registrationSchema = clusterSettingsSchema
  .partial()
  .extend({
    name: nameSchema,
    planning: planningInputSchema.optional(),
    serverEndpoints: endpointsInputSchema.optional(),
    kubeconfig: credentialTextSchema.optional().describe('The text of a kubeconfig'),
    context: textSchema(2048).optional(),
    server: textSchema(2048).optional(),
    tlsServerName: textSchema(253).optional(),
    proxyUrl: textSchema(2048).optional(),
    static: z
      .strictObject({
        server: textSchema(2048),
        caData: credentialTextSchema.optional(),
        token: credentialTextSchema.optional(),
        certData: credentialTextSchema.optional(),
        keyData: credentialTextSchema.optional(),
      })
      .optional()
      .describe('Certificates and key in base64, as in a kubeconfig'),
    credentialProvider: providerRequestSchema.optional(),
    inCluster: z
      .literal(true)
      .optional()
      .describe('The cluster that Rollcall runs in; operator only'),
    agent: z
      .literal(true)
      .optional()
      .describe('The cluster is reached through an agent, which dials out from it'),
    force: z.boolean().optional().describe('Override duplicate_cluster and different_cluster'),
  })
  .superRefine((body, context) => {
    if (credentialSources.filter((key) => body[key] !== undefined).length !== 1) {
      context.addIssue(`send exactly one of ${credentialSources.join(', ')}`);
    }
    for (const key of overrides.filter((key) => !body.kubeconfig && body[key] !== undefined)) {
      context.addIssue({ code: 'custom', path: [key], message: 'goes only with kubeconfig' });
    }
  });
export type Registration = z.output<typeof registrationSchema>;
