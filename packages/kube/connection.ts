import { z } from 'zod';
import { isToken } from './token.ts';

export const tokenSchema = z.string().refine(isToken);

/**
 * All that is needed to reach one cluster, sealed as one value. Parsing puts the fields in one
 * order, and intake gives each one spelling, so equal credentials give equal JSON.
 */
export const connectionSchema = z.object({
  server: z.string().startsWith('https://'),
  /** Base64 of PEM certificates and nothing else: unlike the rest, it may be shown. */
  caData: z.string().optional(),
  tlsServerName: z.string().optional(),
  /** May hold the proxy's password. */
  proxyUrl: z.string().optional(),
  insecure: z.boolean().optional(),
  token: tokenSchema.optional(),
  certData: z.string().optional(),
  keyData: z.string().optional(),
  /** With either of these no secret is stored: the CredentialResolver fetches one at each use. */
  provider: z
    .object({
      name: z.string(),
      org: z.string(),
      config: z.unknown().optional(),
      args: z.array(z.string()).optional(),
      env: z.record(z.string(), z.string()).optional(),
    })
    .optional(),
  inCluster: z.literal(true).optional(),
  /** The uid of a cluster that is reached through its agents, which hold the credential. */
  agent: z.string().optional(),
});

export type Connection = z.infer<typeof connectionSchema>;

/** Stands for the API server behind an agent, whose address Rollcall never learns. */
export const agentConnection = (uid: string): Connection => ({
  server: 'https://agent.invalid',
  agent: uid,
});
