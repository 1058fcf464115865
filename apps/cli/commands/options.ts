import { InvalidArgumentError, Option } from 'commander';
import { parseDuration, timeInputSchema } from '#contract';

export const outputOption = (...extra: ('wide' | 'csv' | 'yaml' | 'name')[]): Option =>
  new Option('-o, --output <format>', 'how to print').choices(['table', ...extra, 'json']);

export const examples = (...commands: string[]): string =>
  `\nExamples:\n${commands.map((command) => `  rollcall ${command}`).join('\n')}`;

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const commaSeparated = (value: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...value.split(',').map((item) => item.trim()),
];

/** A list of names, which an empty argument clears. */
export const names = (value: string, earlier?: string[]): string[] =>
  commaSeparated(value, earlier).filter(Boolean);

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

function timeFromNow(text: string, direction: 1 | -1): string {
  const distant = new Date(Date.now() + direction * parseDuration(text)).toJSON();
  const time = timeInputSchema.safeParse(distant ?? text);
  if (time.success) return time.data;
  throw new InvalidArgumentError(
    'Give a time with its zone, such as 2026-07-30T12:00:00Z, a date, such as 2026-07-30, or a duration, such as 2h or 30d.',
  );
}

/** A time, or a duration that long ago. */
export const pastTime = (text: string): string => timeFromNow(text, -1);

/** A time, or a duration from now. */
export const futureTime = (text: string): string => timeFromNow(text, 1);

export const asOfOption = (): Option =>
  new Option(
    '--as-of <when>',
    'as things stood at a position, a time or a duration ago, such as 2h',
  ).argParser((text) => (/^\d+$/.test(text) ? wholeNumber(text) : pastTime(text)));

export function pair(flag: string, text: string): [string, string] {
  const at = text.indexOf('=');
  if (at < 1) throw new Error(`${flag} ${text} needs two parts with "=" between them.`);
  return [text.slice(0, at), text.slice(at + 1)];
}

export const pairs = (flag: string, texts?: string[]): Record<string, string> | undefined =>
  texts && Object.fromEntries(texts.map((text) => pair(flag, text)));

/** The fields that have a value, or undefined if none has. */
export function given(fields: Record<string, unknown>): Record<string, unknown> | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

const isRemoval = (text: string): boolean => text.endsWith('-') && !text.includes('=');

/** Labels or annotations as a merge patch. As in kubectl, `key-` removes one. */
export const edits = (flag: string, texts?: string[]): object | undefined =>
  texts &&
  Object.fromEntries<string | null>(
    texts.map((text) => (isRemoval(text) ? [text.slice(0, -1), null] : pair(flag, text))),
  );

/** Fields as a merge patch, in which an empty argument clears one. */
export const emptyAsNull = (fields: Record<string, unknown>): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [key, value === '' ? null : value]),
  );

export const dryRunQuery = ({ dryRun }: { dryRun?: boolean }): { dryRun: 'true' } | undefined =>
  dryRun ? { dryRun: 'true' } : undefined;
