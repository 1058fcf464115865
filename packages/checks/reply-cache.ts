import { createHash } from 'node:crypto';

const VERSION_KEY = Buffer.from('"resourceVersion":"');
const QUOTE = 0x22;
const MAX_KEPT_LENGTH = 16_384;

/** It leaves out the list's own resourceVersion, which moves with every write to the cluster. */
function digestOf(path: string, [first = Buffer.alloc(0), ...rest]: Buffer[]): string {
  const start = first.indexOf(VERSION_KEY);
  const end = start < 0 ? -1 : first.indexOf(QUOTE, start + VERSION_KEY.length);
  const head = end < 0 ? [first] : [first.subarray(0, start), first.subarray(end)];
  const hash = createHash('sha256').update(path);
  for (const chunk of [...head, ...rest]) hash.update(chunk);
  return hash.digest('base64');
}

/**
 * What one cluster's replies were reduced to at its last look. Nearly every list is the same as a
 * minute ago, and to hash it takes a small part of the time that parsing it does.
 */
export class ReplyCache {
  /** JSON, by the digest of a path and a body. */
  #previous = new Map<string, string>();
  #current = new Map<string, string>();

  /** Forgets all that the last look did not use. */
  startLook(): void {
    this.#previous = this.#current;
    this.#current = new Map();
  }

  /** `reduce` must give plain JSON, and be the same function for the same path. */
  get<T>(path: string, body: Buffer[], reduce: () => T | undefined): T | undefined {
    const key = digestOf(path, body);
    const known = this.#previous.get(key);
    const value = known === undefined ? reduce() : (JSON.parse(known) as T);
    const json = known ?? JSON.stringify(value ?? null);
    if (value !== undefined && json.length <= MAX_KEPT_LENGTH) this.#current.set(key, json);
    return value;
  }
}
