import { z } from 'zod';

/** What an Authorization header can carry. */
export const tokenSchema = z
  .string()
  .max(65_536)
  .regex(/^[ -~]+$/);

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
});

export type Connection = z.infer<typeof connectionSchema>;
