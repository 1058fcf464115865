import { parseDocument } from 'yaml';
import { endOfLifeSchema, endOfLifeTable, type EndOfLifeTable } from '#checks';
import { parseInput } from '#contract';
import { readSettingFile } from '#runtime';

export function readEndOfLife(path: string | undefined): EndOfLifeTable {
  if (!path) return endOfLifeTable();
  const setting = 'ROLLCALL_END_OF_LIFE_FILE';
  // With this schema every value is text, so the version 1.40 does not become the number 1.4.
  const document = parseDocument(readSettingFile(setting, path), { schema: 'failsafe' });
  const line = document.errors[0]?.linePos?.[0].line;
  if (line) throw new Error(`${setting} is neither JSON nor YAML. See its line ${line}.`);
  return endOfLifeTable(parseInput(endOfLifeSchema, document.toJS(), `file in ${setting}`));
}
