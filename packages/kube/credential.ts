import { X509Certificate } from 'node:crypto';
import { z } from 'zod';
import type { Connection } from './connection.ts';
import { parseJson } from './parse-json.ts';

export type CredentialKind =
  'token' | 'certificate' | 'token+certificate' | 'provider' | 'inCluster' | 'agent';

export interface CredentialValidity {
  issued: Date | null;
  expires: Date | null;
  /** Tells a token known to have no expiry from an opaque one, whose expiry is unknown. */
  neverExpires: boolean;
}

/** The end of the year 9999, the last that RFC 3339 can write. */
const LAST_SECOND = 253_402_300_799;
const SERVICE_ACCOUNT = /^system:serviceaccount:([a-z\d][a-z\d-]{0,62}):([a-z\d][a-z\d.-]{0,252})$/;

const seconds = z.number().transform((value) => Math.min(Math.max(value, 0), LAST_SECOND));
const claimsSchema = z.object({
  sub: z.string().optional(),
  aud: z.union([z.array(z.string()), z.string().transform((one) => [one])]).optional(),
  iat: seconds.optional(),
  exp: seconds.optional(),
  'kubernetes.io': z
    .object({ secret: z.object({ name: z.string(), uid: z.string() }).optional() })
    .optional(),
});

/** The claims of a token that is a JWT. They are not verified: that is the cluster's job. */
export function claimsOf({ token = '' }: Connection): z.infer<typeof claimsSchema> | undefined {
  const payload = /^[\w-]+\.([\w-]+)\.[\w-]*$/.exec(token)?.[1];
  return payload
    ? parseJson(claimsSchema, Buffer.from(payload, 'base64url').toString())
    : undefined;
}

export function credentialKind({
  token,
  certData,
  provider,
  inCluster,
  agent,
}: Connection): CredentialKind {
  if (agent) return 'agent';
  if (provider) return 'provider';
  if (inCluster) return 'inCluster';
  if (!certData) return 'token';
  return token ? 'token+certificate' : 'certificate';
}

const dateOf = (time: number | undefined) => (time === undefined ? null : new Date(time * 1000));

/** The dates of the certificate or the JWT, whichever expires first. */
export function credentialValidity(connection: Connection): CredentialValidity {
  if (connection.provider || connection.inCluster || connection.agent)
    return { issued: null, expires: null, neverExpires: true };
  const claims = claimsOf(connection);
  const token = { issued: dateOf(claims?.iat), expires: dateOf(claims?.exp) };
  if (!connection.certData) return { ...token, neverExpires: !!claims && !token.expires };

  const { validFrom, validTo } = new X509Certificate(Buffer.from(connection.certData, 'base64'));
  const certificate = { issued: new Date(validFrom), expires: new Date(validTo) };
  const earlier = token.expires && token.expires < certificate.expires ? token : certificate;
  return { ...earlier, neverExpires: false };
}

export function serviceAccountOf(
  connection: Connection,
): { namespace: string; name: string } | undefined {
  const [, namespace, name] = SERVICE_ACCOUNT.exec(claimsOf(connection)?.sub ?? '') ?? [];
  return namespace && name ? { namespace, name } : undefined;
}
