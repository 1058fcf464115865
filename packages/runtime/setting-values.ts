import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import ms, { type StringValue } from 'ms';
import { z } from 'zod';

const isDuration = (text: string): text is StringValue => /^\d+(\.\d+)?(ms|s|m|h|d)$/.test(text);

/** A duration, read as milliseconds. */
export function duration(min: StringValue, max: StringValue): z.ZodType<number, string> {
  return z
    .string()
    .transform((text) => (isDuration(text) ? Math.round(ms(text)) : -1))
    .refine(
      (value) => value >= ms(min) && value <= ms(max),
      `a duration from ${min} to ${max}, written like 500ms, 5s, 2h or 30d`,
    );
}

export function integer(min: number, max: number): z.ZodType<number, string> {
  return z
    .string()
    .refine(
      (text) => /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max,
      `a whole number from ${min} to ${max}`,
    )
    .transform(Number);
}

/** Shaped like the value of a Kubernetes label, so that a zone's or a region's name fits. */
export const word = z
  .string()
  .regex(
    /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i,
    "up to 63 letters, digits and inner '-', '_' or '.', such as eu-west",
  );

export const boolean = z.stringbool('true or false');

export function list<Item>(item: z.ZodType<Item, string>): z.ZodType<Item[], string> {
  return z
    .string()
    .transform((text) =>
      text
        .split(',')
        .map((part) => part.trim())
        .filter((part) => part !== ''),
    )
    .pipe(z.array(item).min(1, 'one value or more, separated by commas'));
}

export function url(...schemes: string[]): z.ZodType<string, string> {
  return z
    .string()
    .refine(
      (text) => URL.canParse(text) && schemes.includes(new URL(text).protocol.slice(0, -1)),
      `a URL that starts with ${schemes.map((scheme) => `${scheme}://`).join(' or ')}`,
    );
}

export const cidr = z
  .string()
  .refine(
    (text) => ipaddr.IPv4.isValidCIDRFourPartDecimal(text) || ipaddr.IPv6.isValidCIDR(text),
    'CIDR ranges separated by commas, such as 10.0.0.0/8,fd00::/8',
  );

const DOMAIN = /^(\*?\.)?([a-z\d_-]+\.)*[a-z][a-z\d_-]*$/i;

export const domain = z
  .string()
  .regex(DOMAIN, 'domains separated by commas, such as hooks.slack.com,.example.com');

export const domainOrRange = z
  .string()
  .refine(
    (text) => DOMAIN.test(text) || isIP(text) !== 0 || cidr.safeParse(text).success,
    'domains, addresses or ranges separated by commas, such as .svc,10.0.0.0/8',
  );

export const sealKey = z
  .string()
  .regex(
    /^[A-Za-z0-9+/]{43}=?$/,
    '32-byte keys in base64, separated by commas; make one with `openssl rand -base64 32`',
  )
  .transform((text) => Buffer.from(text, 'base64'));

const MAPPING = /^(.+)=([a-z0-9-]{1,63}):(viewer|editor|admin)(?::(none|read|write))?$/;

export const claimMapping = z
  .string()
  .regex(MAPPING, 'entries such as platform-team=default:admin, separated by commas')
  .transform((text) => {
    const [, value = '', org = '', role, gateway = 'none'] = MAPPING.exec(text) ?? [];
    return {
      value,
      org,
      role: z.enum(['viewer', 'editor', 'admin']).parse(role),
      gateway: z.enum(['none', 'read', 'write']).parse(gateway),
    };
  });
