import { parseDocument, type SchemaOptions } from 'yaml';
import type { z } from 'zod';
import { parseInput } from '#contract';
import { readSettingFile } from '#runtime';

/** Reads the JSON or YAML file that a setting names. */
export function parseSettingFile<Schema extends z.ZodType>(
  setting: string,
  path: string,
  schema: Schema,
  options?: SchemaOptions,
): z.output<Schema> {
  const document = parseDocument(readSettingFile(setting, path), options);
  // The parser's message would quote the file, which may hold secrets.
  const line = document.errors[0]?.linePos?.[0].line;
  if (line) throw new Error(`${setting} is neither JSON nor YAML. See its line ${line}.`);
  return parseInput(schema, document.toJS(), `file in ${setting}`);
}
