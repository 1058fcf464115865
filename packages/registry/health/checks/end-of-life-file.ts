import { endOfLifeSchema, endOfLifeTable, type EndOfLifeTable } from '#checks';
import { parseSettingFile } from '../../setting-file.ts';

export function readEndOfLife(path: string | undefined): EndOfLifeTable {
  if (!path) return endOfLifeTable();
  // With this schema every value is text, so the version 1.40 does not become the number 1.4.
  const options = { schema: 'failsafe' };
  return endOfLifeTable(
    parseSettingFile('ROLLCALL_END_OF_LIFE_FILE', path, endOfLifeSchema, options),
  );
}
