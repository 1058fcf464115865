import { type KeyRing, SealBroken } from '#seal';

export interface WithKeys {
  readonly keys: KeyRing;
}

/**
 * Sealed values that clients keep and bring back. So every replica can continue a sign-in, and the
 * database holds nothing of it.
 */
export class Tickets<Value> {
  readonly #keys: KeyRing;
  readonly #prefix: string;
  readonly #binding: { org: string; uid: string; generation: number };

  /** A ticket opens only as its own kind, and only while the issuer stays the same. */
  constructor({ keys }: WithKeys, kind: string, issuer: string) {
    this.#keys = keys;
    this.#prefix = `${kind}~`;
    this.#binding = { org: '', uid: `${kind} ${issuer}`, generation: 1 };
  }

  seal(value: Value): string {
    const { keyId, wrappedKey, ciphertext } = this.#keys.seal(JSON.stringify(value), this.#binding);
    const encoded = [wrappedKey, ciphertext].map((bytes) =>
      Buffer.from(bytes).toString('base64url'),
    );
    return this.#prefix + [keyId, ...encoded].join('~');
  }

  isOfKind(ticket: string): boolean {
    return ticket.startsWith(this.#prefix);
  }

  /** Undefined for text that is no such ticket, or whose seal key has been retired. */
  open(ticket: string): Value | undefined {
    const [, keyId = '', wrappedKey = '', ciphertext = ''] = ticket.split('~');
    const envelope = {
      keyId,
      wrappedKey: Buffer.from(wrappedKey, 'base64url'),
      ciphertext: Buffer.from(ciphertext, 'base64url'),
    };
    try {
      return JSON.parse(this.#keys.open(envelope, this.#binding)) as Value;
    } catch (error) {
      if (error instanceof SealBroken) return undefined;
      throw error;
    }
  }
}
