import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { z } from 'zod';
import { readText } from '../read-text.ts';

/** Where to find a value that does not belong in a file under version control. */
export const referenceSchema = z.union(
  [z.strictObject({ file: z.string().min(1) }), z.strictObject({ env: z.string().min(1) })],
  'give it by reference, as {file: PATH} or {env: VARIABLE}',
);
export type Reference = z.infer<typeof referenceSchema>;

/** A value that is seldom secret, and so may be given inline as well as by reference. */
export const textOrReferenceSchema = z.union(
  [z.string(), referenceSchema],
  'give it as text, as {file: PATH} or as {env: VARIABLE}',
);

export const pathOf = (file: string, folder: string): string =>
  resolve(folder, file.replace(/^~(?=[/\\])/, homedir));

export async function dereference(value: Reference | string, folder: string): Promise<string> {
  if (typeof value === 'string') return value;
  const text = 'env' in value ? process.env[value.env] : await readText(pathOf(value.file, folder));
  if (text?.trim()) return text;
  throw new Error(
    'env' in value ? `The variable ${value.env} is unset or empty.` : `${value.file} is empty.`,
  );
}
