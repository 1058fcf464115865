import ipaddr from 'ipaddr.js';
import ms, { type StringValue } from 'ms';
import { z } from 'zod';

export const nameSchema = z
  .string()
  .regex(
    /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
    'must be a DNS label: up to 63 lower-case letters, digits and inner hyphens',
  );

/** A type of Kubernetes object. */
export const resourceTypeSchema = z.strictObject({
  apiVersion: z
    .string()
    .regex(/^([a-z\d][a-z\d.-]{0,252}\/)?v\d[a-z\d]{0,30}$/, 'must be like v1 or apps/v1'),
  kind: z.string().regex(/^[A-Z][A-Za-z\d]{0,62}$/, 'must be a kind, such as ConfigMap'),
});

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

/**
 * A time as people type it. An offset's `+` may be a space, which is what an unescaped one becomes
 * in a query string.
 */
const TYPED_TIME =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)? ?(?:Z|UTC|GMT|([-+ ])(\d\d)(?::?(\d\d))?(?: UTC)?))?$/i;

/** A time as people and their tools write it, in RFC 3339. Other text is left as it is. */
function toRfc3339(text: string): string {
  const [, date, time = '00:00', seconds = ':00', sign, hours = '00', minutes = '00'] =
    TYPED_TIME.exec(text) ?? [];
  const offset = `${sign === '-' ? '-' : '+'}${hours}:${minutes}`;
  return date ? `${date}T${time}${seconds.replace(',', '.')}${offset}` : text;
}

const TIME_RULE =
  'must be a time with its zone, such as 2026-07-30T12:00:00Z, or a date, such as 2026-07-30';

/** A time in a request, read as UTC. One with no zone is refused, since any guess could be wrong. */
export const timeInputSchema = z
  .string(TIME_RULE)
  .describe(
    'RFC 3339. A space may stand for T, seconds may be left out, and an offset may be +0200 or +02. ' +
      'A date alone is its midnight in UTC.',
  )
  .transform(toRfc3339)
  .pipe(z.iso.datetime({ offset: true, error: TIME_RULE }))
  .transform((text) => new Date(text).toISOString())
  .refine((utc) => /^(?!0000)\d{4}-/.test(utc), 'must lie in the years 1 to 9999');

export const ipSchema = z.union([z.ipv4(), z.ipv6()], 'must be an IP address');

const isAddress = (text: string): boolean => ipSchema.safeParse(text).success;
const isCidr = (text: string): boolean =>
  isAddress(text.split('/')[0] ?? '') && ipaddr.isValidCIDR(text);

/** The longest CIDR range that a request may hold. */
export const MAX_RANGE_LENGTH = 64;

export const cidrSchema = z.string().refine(isCidr, 'must be a CIDR range, such as 10.0.0.0/8');

export const cidrOrAddressSchema = z
  .string()
  .refine((text) => isCidr(text) || isAddress(text), 'must be a CIDR range, such as 10.0.0.0/8');

/** A whole number in a query string. */
export const queryIntegerSchema = (min: number, max: number): z.ZodCoercedNumber<number> =>
  z.coerce
    .number<number>('must be a whole number')
    .int()
    .min(min, `must be at least ${min}`)
    .max(max, `must be at most ${max}`);

export const positionSchema = queryIntegerSchema(0, Number.MAX_SAFE_INTEGER);

function isTimeZone(timeZone: string): boolean {
  try {
    // Newer versions of Node take offsets too, which every replica must be able to read.
    return /^[a-z]/i.test(timeZone) && Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

export const timeZoneSchema = z
  .string()
  .trim()
  .max(64, { abort: true })
  .refine(isTimeZone, 'must be an IANA time zone, such as Europe/Berlin');
