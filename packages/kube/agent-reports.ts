// Reads what an agent reports about its API server. None of it is trusted.
import { unescape } from 'node:querystring';
import { z } from 'zod';
import type { CertificateExpiry } from './certificate-expiry.ts';
import { printable } from './clean-text.ts';
import { FailureError, MAX_MESSAGE_LENGTH } from './outcome.ts';
import { parseJson } from './parse-json.ts';

const textSchema = (limit: number) => z.string().transform((text) => printable(text, limit));

/** An agent cannot give a reason that blames Rollcall, which would hide its cluster's alert. */
const failureSchema = z.object({
  reason: z
    .enum([
      'ConnectionRefused',
      'ConnectionReset',
      'Timeout',
      'NameNotResolved',
      'TLSError',
      'UnexpectedResponse',
    ])
    .catch('UnexpectedResponse'),
  message: textSchema(MAX_MESSAGE_LENGTH),
});

const certificateSchema = z.object({
  owner: z.enum(['server', 'proxy', 'client']),
  kind: z.enum(['leaf', 'intermediate', 'ca']),
  subject: textSchema(100),
  expires: z.iso
    .datetime()
    .transform((time) => new Date(time))
    .refine((time) => +time > 0),
});

/** The error for a connection that an agent has ended with this cause. */
export const errorFromAgent = (cause: string): FailureError =>
  new FailureError(
    parseJson(failureSchema, cause) ?? {
      reason: 'UnexpectedResponse',
      message: 'The agent ended the connection for a cause that cannot be read',
    },
  );

export const certificateFromAgent = (header = ''): CertificateExpiry | undefined =>
  parseJson(certificateSchema, unescape(header));
