import { unescape } from 'node:querystring';
import type { Connection } from './connection.ts';

/** A run of this many characters from a secret is taken for a piece of it. */
const PIECE = 8;
/** Anything shorter is found in ordinary words by chance. */
const SHORTEST_SECRET = 4;

/** One line of at most `limit` characters that is safe in a terminal, in JSON and in PostgreSQL. */
export function printable(text: string, limit: number): string {
  return text
    .slice(0, limit)
    .replace(/\s+/g, ' ')
    .replace(/[\p{Cc}\p{Cf}\p{Cs}]/gu, '')
    .trim();
}

function spellings(secret: string): string[] {
  const hex = Buffer.from(secret).toString('hex');
  // Base64 spells the same bytes in three ways, depending on what comes before them.
  const shifted = [0, 1, 2].map((skip) => Buffer.from(secret).subarray(skip));
  return [
    secret,
    hex,
    hex.replace(/../g, '%$&'),
    encodeURIComponent(secret.toWellFormed()),
    ...shifted.flatMap((bytes) => [bytes.toString('base64'), bytes.toString('base64url')]),
  ];
}

const foldCase = (text: string): string => text.replace(/[A-Z]+/g, (run) => run.toLowerCase());

/** Makes text that a cluster chose printable, and takes out each piece of the secrets sent to it. */
export function cleanText(text: string, { token, proxyUrl }: Connection, limit: number): string {
  const line = printable(text, limit + PIECE);
  const folded = foldCase(line);
  const hidden = new Uint8Array(line.length);
  const secrets = [token ?? '', proxyUrl ? unescape(new URL(proxyUrl).password) : ''];
  for (const secret of secrets.filter(({ length }) => length >= SHORTEST_SECRET)) {
    for (const spelling of spellings(secret).map((form) => form.toLowerCase())) {
      const size = Math.min(PIECE, spelling.length);
      for (let at = 0; at + size <= folded.length; at++) {
        if (spelling.includes(folded.slice(at, at + size))) hidden.fill(1, at, at + size);
      }
    }
  }
  const marked = line.replace(/[^]/g, (unit, at: number) => (hidden[at] ? '\0' : unit));
  return printable(marked.replace(/\0+/g, '[redacted]'), limit);
}
