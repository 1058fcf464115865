// Reads what people type into forms.
import ms, { type StringValue } from 'ms';
import { fieldError, type Labels, parseDuration } from 'rollcall/client';
import type { Fields } from './form.tsx';

export const namesIn = (text: string, separator: string | RegExp = ','): string[] =>
  text
    .split(separator)
    .map((name) => name.trim())
    .filter(Boolean);

/** Entries such as `env = prod`, each split at its first `between`. */
export const pairsIn = (
  text: string,
  separator: string | RegExp = /[\n,]/,
  between = '=',
): Labels =>
  Object.fromEntries(
    namesIn(text, separator).map((entry) => {
      const [key = '', ...value] = entry.split(between);
      return [key.trim(), value.join(between).trim()];
    }),
  );

export const pairLines = (pairs: Labels): string =>
  Object.entries(pairs)
    .map((pair) => pair.join('='))
    .join('\n');

/** The milliseconds in a length of time, such as `1h`, `1h 30m` or `2 weeks`. NaN for any other text. */
function parseSpan(text: string): number {
  const parts = text.trim().split(/(?<=[a-z])\s*(?=\d)/i);
  // A capital M may mean months as well as minutes.
  const isSpan = (part: string): part is StringValue =>
    /^[\d.]{1,12} ?(?!M$)[a-zA-Z]{1,12}$/.test(part);
  return parts.reduce((sum, part) => sum + (isSpan(part) ? ms(part) : NaN), 0);
}

/** A field's length of time as the API takes it. Any other text is left for the server to judge. */
export function durationIn(field: Fields, name: string): string | undefined {
  const text = field(name);
  const span = parseSpan(text);
  return Number.isNaN(span) || parseDuration(text) >= 0 ? text || undefined : `${span / 1000}s`;
}

/**
 * When something ends: after a length of time, at the next `14:30`, or at a local date such as
 * `2027-03-01` or `2027-03-01 14:30`. NaN for any other text.
 */
export function parseEnd(text: string, now = Date.now()): number {
  const [, date, hour, minute] =
    /^(\d{4}-\d\d-\d\d)?[T ]*(?:([01]?\d|2[0-3]):([0-5]\d))?$/.exec(text.trim()) ?? [];
  if (!date && !hour) return +new Date(now + parseSpan(text));
  const end = date ? new Date(`${date}T00:00`) : new Date(now);
  if (date && end.getDate() !== Number(date.slice(-2))) return NaN;
  end.setHours(Number(hour ?? 0), Number(minute ?? 0), 0, 0);
  if (!date && +end <= now) end.setDate(end.getDate() + 1);
  return +end;
}

export const END_RULE =
  'Type a length, such as 1h or 30d, or a time, such as 14:30 or 2027-03-01 14:30.';

/** The time that a field says something ends, or undefined if the field is empty. */
export function endIn(field: Fields, name: string): string | undefined {
  if (!field(name)) return undefined;
  const end = parseEnd(field(name));
  if (Number.isNaN(end)) throw fieldError(name, END_RULE);
  return new Date(end).toISOString();
}
