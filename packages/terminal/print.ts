/** Characters that a terminal obeys, or that reorder the text around them. */
const ACTIVE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** The text with such characters spelled as JSON would, so that JSON keeps its meaning. */
export const escapeControls = (text: string): string =>
  text.replace(ACTIVE, (active) => `\\u${active.charCodeAt(0).toString(16).padStart(4, '0')}`);

export const escapeControlsInLines = (text: string): string =>
  text.split('\n').map(escapeControls).join('\n');

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

/** Prints one line of a command's result. */
export function print(line: string): void {
  process.stdout.write(`${escapeControls(line)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${escapeControlsInLines(JSON.stringify(value, null, 2))}\n`);
}

/** Prints what is meant for a person, and so stays out of a pipe. */
export function printNote(text: string): void {
  process.stderr.write(`${escapeControlsInLines(text)}\n`);
}

export const printError = (error: unknown): void => printNote(messageOf(error));

/**
 * Ignores a closed pipe, so that a reader that leaves early, as `head` does, neither fails the
 * command nor interrupts a change.
 */
export function ignoreClosedOutput(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code === 'EPIPE') return;
      if (stream === process.stdout) printNote(`Cannot write the output: ${error.message}`);
      process.exit(1);
    });
  }
}

/** Exits once the output has no reader. It suits a command that only streams. */
export function exitWhenOutputCloses(): void {
  process.stdout.on('error', () => process.exit());
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
