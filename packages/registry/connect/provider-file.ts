import { parseDocument } from 'yaml';
import { parseInput } from '#contract';
import { type Provider, providerFileSchema } from '#kube';
import { readSettingFile } from '#runtime';

export function readProviders(path: string | undefined): Provider[] {
  if (!path) return [];
  const setting = 'ROLLCALL_PROVIDER_FILE';
  const document = parseDocument(readSettingFile(setting, path));
  // The parser's message would quote the file, whose variables may be secret.
  const line = document.errors[0]?.linePos?.[0].line;
  if (line) throw new Error(`${setting} is neither JSON nor YAML. See its line ${line}.`);
  return parseInput(providerFileSchema, document.toJS(), `file in ${setting}`).providers;
}
