import { z } from 'zod';
import type { RouteOptions } from '#outbound';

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
});

export type Connection = z.infer<typeof connectionSchema>;

const decode = (data: string | undefined) => (data ? Buffer.from(data, 'base64') : undefined);

export const connectorOptionsOf = (connection: Connection): RouteOptions => ({
  ca: decode(connection.caData),
  cert: decode(connection.certData),
  key: decode(connection.keyData),
  insecure: connection.insecure,
  servername: connection.tlsServerName,
  proxyUrl: connection.proxyUrl,
});

/** The path below which the server has its API, as behind Rancher. Usually empty. */
export const basePathOf = ({ server }: Connection): string =>
  new URL(server).pathname.replace(/\/$/, '');
