import { createHash } from 'node:crypto';

/** The hash that the first event follows. */
export const GENESIS = '0'.repeat(64);

export const chainHash = (previous: string, text: string): string =>
  createHash('sha256').update(previous).update(text).digest('hex');

/** An event as it is served and exported: its stored text, with the hash as a last member. */
export const toLine = (text: string, hash: string): string =>
  `${text.slice(0, -1)},"hash":"${hash}"}`;

export function fromLine(line: string): { text: string; hash: string } | undefined {
  const [suffix, hash] = /,"hash":"([0-9a-f]{64})"}$/.exec(line.slice(-80)) ?? [];
  return suffix && hash ? { text: `${line.slice(0, -suffix.length)}}`, hash } : undefined;
}
