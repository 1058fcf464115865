import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { type Command, InvalidArgumentError } from 'commander';
import { NoAnswerError, type RollcallClient } from '#client';
import { RollcallError, signedHeadSchema, type SignedHead } from '#contract';
import {
  counted,
  exitWhenOutputCloses,
  escapeControlsInLines,
  type Output,
  print,
  printJson,
  printNote,
  show,
  systemMessage,
  withSpinner,
} from '#terminal';
import { connect } from '../connect.ts';
import { fileLabel, readLines, readText } from '../read-text.ts';
import { examples, outputOption } from './options.ts';

const NEWLINE = 0x0a;
const PROGRESS_STEP = 5000;

/** The export's bytes. Its lines are counted, since a proxy may end a broken download cleanly. */
async function* download(
  client: RollcallClient,
  update: (text: string) => void,
): AsyncGenerator<Uint8Array> {
  const expected = await client.lastPosition();
  let lines = 0;
  let endsMidLine = false;
  const cutOff = (reason: string): NoAnswerError =>
    new NoAnswerError(`The export was cut off after ${counted(lines, 'event')}. ${reason}`);
  try {
    for await (const bytes of client.exportAudit()) {
      const before = lines;
      for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) {
        lines += 1;
      }
      endsMidLine = bytes.at(-1) !== NEWLINE;
      if (lines % PROGRESS_STEP < lines - before) {
        update(`Exported ${lines.toLocaleString('en')} of ${counted(expected, 'event')}`);
      }
      yield bytes;
    }
  } catch (error) {
    throw error instanceof NoAnswerError ? cutOff(error.message) : error;
  }
  if (endsMidLine || lines < expected) throw cutOff(`The log has ${expected}. Export it again.`);
}

/** Writes a file whole or not at all, so that a failure never replaces an earlier export. */
async function saveAtomically(file: string, bytes: AsyncIterable<Uint8Array>): Promise<void> {
  const partial = `${file}.${process.pid}.partial`;
  try {
    await pipeline(bytes, createWriteStream(partial, { flags: 'wx', flush: true }));
    await rename(partial, file);
  } catch (cause) {
    await rm(partial, { force: true });
    if (cause instanceof RollcallError) throw cause;
    throw new Error(`Cannot write ${file}: ${systemMessage(cause)}.`, { cause });
  }
}

async function* forTerminal(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  for await (const bytes of chunks)
    yield escapeControlsInLines(decoder.decode(bytes, { stream: true }));
}

async function exportLog({ file }: { file?: string }): Promise<void> {
  const client = await connect();
  exitWhenOutputCloses();
  await withSpinner('Exporting', async (update) => {
    const bytes = download(client, update);
    if (file !== undefined) return saveAtomically(file, bytes);
    await pipeline(process.stdout.isTTY ? forTerminal(bytes) : bytes, process.stdout, {
      end: false,
    });
  });
}

async function readHead(file: string): Promise<SignedHead> {
  const text = await readText(file);
  try {
    return signedHeadSchema.parse(JSON.parse(text));
  } catch (cause) {
    const remedy = 'Give a file that "rollcall audit head" wrote.';
    throw new Error(`${fileLabel(file)} is not a signed head. ${remedy}`, { cause });
  }
}

function publicKey(text: string): string {
  if (/^[A-Za-z\d+/]{43}=$/.test(text)) return text;
  throw new InvalidArgumentError(
    'Give the publicKey of a head that you trust: 32 bytes in base64.',
  );
}

/**
 * Checks that the trusted key signed a head. A head carries its own key, so its signature alone
 * proves nothing about who made it.
 */
function checkSigner(head: SignedHead | undefined, trusted: string): void {
  if (!head) throw new Error('--public-key checks who signed a head. Give one with --head.');
  if (head.publicKey === trusted) return;
  throw new Error(
    'The head was signed by another key than --public-key. It is forged, or from another ' +
      'registry, or the signing key was replaced. Do not trust it until you know which.',
  );
}

async function verify(
  file: string,
  options: Output & { head?: string; publicKey?: string },
): Promise<void> {
  const { verifyLog } = await import('#events');
  const head = options.head === undefined ? undefined : await readHead(options.head);
  if (options.publicKey !== undefined) checkSigner(head, options.publicKey);
  const last = await withSpinner('Verifying', (update) => {
    async function* lines(): AsyncGenerator<string> {
      let count = 0;
      for await (const line of readLines(file)) {
        count += 1;
        if (count % PROGRESS_STEP === 0) update(`Verified ${counted(count, 'event')}`);
        yield line;
      }
    }
    return verifyLog(lines(), head);
  });
  if (last.position === 0 && !head) {
    throw new Error(`${fileLabel(file)} holds no event, so there is nothing to verify.`);
  }
  show(options, { ...last, head }, () => {
    print(`The chain of ${counted(last.position, 'event')} is intact. Last hash: ${last.hash}`);
    if (head) print(`It holds the head at position ${head.position}, signed by ${head.publicKey}`);
    else printNote('Only --head can show that it was not cut short or rewritten whole.');
  });
}

export function addAuditCommands(program: Command): void {
  const audit = program
    .command('audit')
    .description('export the log and prove it intact')
    .addHelpText(
      'after',
      examples(
        'audit head > head.json',
        'audit export --file log.jsonl',
        'audit verify log.jsonl --head head.json',
      ),
    );

  audit
    .command('export')
    .description("write the org's whole log as JSON Lines")
    .option('-f, --file <file>', 'write here, whole or not at all (default: standard output)')
    .action(exportLog);

  audit
    .command('head')
    .description("print the log's last position and hash, signed; keep it outside Rollcall")
    .action(async () => printJson(await (await connect()).call('getAuditHead', {})));

  audit
    .command('verify')
    .description('check an export, with no server, and name the first bad position')
    .argument('<file>', 'an export, or - for standard input')
    .option('--head <file>', 'a head saved earlier, to catch a log cut short or rewritten whole')
    .option('--public-key <base64>', 'the key that must have signed that head', publicKey)
    .addOption(outputOption())
    .addHelpText('after', examples('audit verify log.jsonl --head head.json'))
    .action(verify);
}
