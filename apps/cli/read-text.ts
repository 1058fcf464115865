import { createReadStream } from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import { systemMessage } from '#terminal';

/** The name that stands for standard input wherever a file is read. */
export const STDIN = '-';

export const fileLabel = (file: string): string => (file === STDIN ? 'standard input' : file);

/** A file's text, piece by piece. It is UTF-8 unless a byte order mark says otherwise. */
async function* streamText(file: string): AsyncGenerator<string> {
  const { DecodeStream } = await import('encoding-sniffer');
  const bytes: Readable = file === STDIN ? process.stdin : createReadStream(file);
  const decoder = new DecodeStream({ transportLayerEncodingLabel: 'utf-8' });
  try {
    // A failure of either stream reaches the reader of the last one.
    yield* pipeline(bytes, decoder, () => {});
  } catch (cause) {
    throw new Error(`Cannot read ${fileLabel(file)}: ${systemMessage(cause)}.`, { cause });
  }
}

const MAX_MIB = 16;

export async function readText(file: string): Promise<string> {
  let text = '';
  for await (const piece of streamText(file)) {
    text += piece;
    if (text.length > MAX_MIB * 2 ** 20) {
      throw new Error(`${fileLabel(file)} is larger than ${MAX_MIB} MiB. Is it the right file?`);
    }
  }
  return text;
}

/** A file's lines, in constant memory, without their LF or CRLF. */
export async function* readLines(file: string): AsyncGenerator<string> {
  let unfinished = '';
  for await (const piece of streamText(file)) {
    const lines = piece.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    for (const line of lines) yield line.endsWith('\r') ? line.slice(0, -1) : line;
    if (unfinished.length > MAX_MIB * 2 ** 20) {
      throw new Error(`${fileLabel(file)} has a line over ${MAX_MIB} MiB. Is it the right file?`);
    }
  }
  if (unfinished) yield unfinished;
}
