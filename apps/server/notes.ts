import { createJsonLog } from '#runtime';
import { printNote } from '#terminal';

const STDERR = 2;

/**
 * Tells whoever runs the server something, on stderr and whatever the log level. A terminal gets
 * text. Anything else may be a log collector, and gets a JSON line for each line of the text.
 */
export function tellOperator(text: string, level: 'info' | 'fatal' = 'info'): void {
  if (process.stderr.isTTY) return printNote(text);
  const log = createJsonLog('info', STDERR);
  for (const line of text.split('\n')) if (line) log[level](line.trim());
}
