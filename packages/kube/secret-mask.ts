const NOTHING = Buffer.alloc(0);

const MIN_MASKED_TOKEN_LENGTH = 16;

/** A short token could occur in ordinary data by chance, so it is masked in errors only. */
export const secretToMask = (token: string | undefined, status: number): string | undefined =>
  status >= 400 || (token?.length ?? 0) >= MIN_MASKED_TOKEN_LENGTH ? token : undefined;

/** How many bytes at the end of `bytes` could be the start of `secret`. */
function overlap(bytes: Buffer, secret: Buffer): number {
  const first = secret.subarray(0, 1);
  let at = bytes.indexOf(first, Math.max(0, bytes.length - secret.length + 1));
  while (at >= 0 && secret.compare(bytes, at, bytes.length, 0, bytes.length - at) !== 0) {
    at = bytes.indexOf(first, at + 1);
  }
  return at < 0 ? 0 : bytes.length - at;
}

/**
 * Overwrites a token in a stream, as it is and as a Secret spells it. Lengths stay as they are, so
 * Content-Length and protobuf still hold.
 */
export class SecretMask {
  readonly #secrets: Buffer[];
  #held: Buffer = NOTHING;

  constructor(token: string | undefined) {
    this.#secrets = token
      ? [token, btoa(token).replace(/=+$/, '')].map((text) => Buffer.from(text))
      : [];
  }

  /** What may be passed on. An end that could be the start of a secret waits for the next chunk. */
  push(chunk: Buffer): Buffer {
    const bytes = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    for (const secret of this.#secrets) {
      for (let at = -1; (at = bytes.indexOf(secret, at + 1)) >= 0;)
        bytes.fill('x', at, at + secret.length);
    }
    const end =
      bytes.length - Math.max(0, ...this.#secrets.map((secret) => overlap(bytes, secret)));
    this.#held = bytes.subarray(end);
    return bytes.subarray(0, end);
  }

  end(): Buffer {
    return this.#held;
  }
}
