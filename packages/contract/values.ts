import ipaddr from 'ipaddr.js';
import ms, { type StringValue } from 'ms';
import { z } from 'zod';

export const nameSchema = z
  .string()
  .regex(
    /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
    'must be a DNS label: up to 63 lower-case letters, digits and inner hyphens',
  );

/** Free text that PostgreSQL can store. */
export const textSchema = (max: number): z.ZodString =>
  z
    .string()
    .max(max)
    .refine(
      (text) => !text.includes('\0') && text.isWellFormed(),
      'must be Unicode text with no NUL character',
    );

const isDuration = (text: string): text is StringValue =>
  /^\d{1,9}(\.\d{1,3})?(ms|s|m|h|d)$/.test(text);

/** The milliseconds in a duration such as `500ms` or `30d`; NaN for any other text. */
export const parseDuration = (text: string): number =>
  isDuration(text) ? Math.round(ms(text)) : NaN;

export const durationSchema = (min: string, max: string): z.ZodString =>
  z
    .string()
    .refine(
      (text) =>
        parseDuration(text) >= parseDuration(min) && parseDuration(text) <= parseDuration(max),
      `must be a duration from ${min} to ${max}, written like 500ms, 5s, 2h or 30d`,
    )
    .describe(`A duration from ${min} to ${max}`);

/** A time in a response: RFC 3339, UTC. */
export const timeSchema = z.string().meta({ format: 'date-time' });

/** A time in a request: RFC 3339 with any offset, read as UTC. */
export const timeInputSchema = z.iso
  .datetime({ offset: true, error: 'must be an RFC 3339 time, such as 2026-07-30T12:00:00Z' })
  .transform((text) => new Date(text).toISOString())
  .refine((utc) => /^(?!0000)\d{4}-/.test(utc), 'must lie in the years 1 to 9999');

export const ipSchema = z.union([z.ipv4(), z.ipv6()], 'must be an IP address');

const isAddress = (text: string): boolean => ipSchema.safeParse(text).success;
const isCidr = (text: string): boolean =>
  isAddress(text.split('/')[0] ?? '') && ipaddr.isValidCIDR(text);

export const cidrSchema = z.string().refine(isCidr, 'must be a CIDR range, such as 10.0.0.0/8');

export const cidrOrAddressSchema = z
  .string()
  .refine((text) => isCidr(text) || isAddress(text), 'must be a CIDR range, such as 10.0.0.0/8');

/** A whole number in a query string. */
export const queryIntegerSchema = (min: number, max: number): z.ZodCoercedNumber<number> =>
  z.coerce.number<number>('must be a whole number').int().min(min).max(max);

export const positionSchema = queryIntegerSchema(0, Number.MAX_SAFE_INTEGER);
