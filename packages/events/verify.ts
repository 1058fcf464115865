import { chainHash, fromLine, GENESIS } from './chain.ts';
import { isSigned, type SignedHead } from './signed-head.ts';

export class LogBroken extends Error {
  override name = 'LogBroken';
  /** The first position that does not hold. */
  readonly position: number;

  constructor(position: number, cause: string) {
    super(`The log does not verify at position ${position}: ${cause}.`);
    this.position = position;
  }
}

/** Returns the hash of the event at `position`, or throws. */
function checkLine(line: string, position: number, previous: string): string {
  const stored = fromLine(line);
  const [, found, org] = /^{"position":(\d{1,16}),"org":"([a-z0-9-]+)"/.exec(line) ?? [];
  if (!stored || !org) {
    const cause = 'this line is not an event as exported; it was edited, reformatted or cut off';
    throw new LogBroken(position, cause);
  }
  if (Number(found) !== position) {
    const cause = `event ${found} stands in its place; events were removed, repeated or reordered`;
    throw new LogBroken(position, cause);
  }
  if (chainHash(previous, stored.text) !== stored.hash) {
    throw new LogBroken(position, 'its hash does not match; it, or the one before, was edited');
  }
  return stored.hash;
}

/**
 * Checks an export, and returns where it ends. A log that was cut short or rewritten whole is
 * consistent in itself, so only a head kept elsewhere shows it. The log may run past that head.
 */
export async function verifyLog(
  lines: AsyncIterable<string> | Iterable<string>,
  head?: SignedHead,
): Promise<{ position: number; hash: string }> {
  if (head && !isSigned(head)) {
    throw new LogBroken(head.position, "the head's signature is not valid; the head was edited");
  }
  let position = 0;
  let hash = GENESIS;
  for await (const line of lines) {
    if (line.trim() === '') continue;
    position += 1;
    hash = checkLine(line.trim(), position, hash);
    if (position === head?.position && hash !== head.hash) {
      const cause =
        "its hash is not the signed head's; the log was rewritten at or before it, " +
        'or belongs to another org or registry';
      throw new LogBroken(position, cause);
    }
  }
  if (head && position < head.position) {
    const cause = `it is missing; the log was cut short of the signed head at ${head.position}`;
    throw new LogBroken(position + 1, cause);
  }
  return { position, hash };
}
