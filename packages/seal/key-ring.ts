import sodium from 'libsodium-wrappers';

await sodium.ready;

const NONCE_BYTES = sodium.crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;

/** The record that a secret belongs to. Decrypting it with any other binding fails. */
export interface Binding {
  org: string;
  uid: string;
  generation: number;
}

/** A secret under its own data key, and that key under the ring's key `keyId`. */
export interface Envelope {
  keyId: string;
  wrappedKey: Uint8Array;
  ciphertext: Uint8Array;
}

export class SealBroken extends Error {
  override name = 'SealBroken';
}

const associatedData = ({ org, uid, generation }: Binding): string =>
  JSON.stringify([org, uid, generation]);

function encrypt(plain: Uint8Array | string, binding: Binding, key: Uint8Array): Uint8Array {
  const nonce = sodium.randombytes_buf(NONCE_BYTES);
  const data = associatedData(binding);
  const box = sodium.crypto_aead_xchacha20poly1305_ietf_encrypt(plain, data, null, nonce, key);
  return Buffer.concat([nonce, box]);
}

function decrypt(sealed: Uint8Array, binding: Binding, key: Uint8Array): Uint8Array {
  const nonce = sealed.subarray(0, NONCE_BYTES);
  const box = sealed.subarray(NONCE_BYTES);
  const data = associatedData(binding);
  try {
    return sodium.crypto_aead_xchacha20poly1305_ietf_decrypt(null, box, data, nonce, key);
  } catch (cause) {
    throw new SealBroken('the sealed value is damaged or belongs to another record', { cause });
  }
}

/** Names a key without revealing it. */
const identify = (key: Uint8Array): string =>
  sodium.crypto_generichash(16, 'rollcall key id', key, 'hex').slice(0, 12);

/** Envelope encryption with XChaCha20-Poly1305. The first key seals, and every key opens. */
export class KeyRing {
  readonly sealingId: string;
  readonly #keys: Map<string, Uint8Array>;

  /** Each key is 32 bytes. */
  constructor(keys: readonly Uint8Array[]) {
    const [first] = keys;
    if (!first) throw new RangeError('A key ring needs at least one key.');
    this.sealingId = identify(first);
    this.#keys = new Map(keys.map((key) => [identify(key), key]));
  }

  get ids(): string[] {
    return [...this.#keys.keys()];
  }

  seal(secret: string, binding: Binding): Envelope {
    const dataKey = sodium.crypto_aead_xchacha20poly1305_ietf_keygen();
    return { ...this.#wrap(dataKey, binding), ciphertext: encrypt(secret, binding, dataKey) };
  }

  /**
   * Decrypts a secret. Throws SealBroken if the key is missing, or the envelope was changed or
   * moved.
   */
  open(envelope: Envelope, binding: Binding): string {
    const dataKey = this.#unwrap(envelope, binding);
    return sodium.to_string(decrypt(envelope.ciphertext, binding, dataKey));
  }

  /** Moves an envelope to the first key. The secret itself is not decrypted. */
  rewrap(envelope: Envelope, binding: Binding): Envelope {
    return { ...envelope, ...this.#wrap(this.#unwrap(envelope, binding), binding) };
  }

  #wrap(dataKey: Uint8Array, binding: Binding): Omit<Envelope, 'ciphertext'> {
    const keyId = this.sealingId;
    return { keyId, wrappedKey: encrypt(dataKey, binding, this.#key(keyId)) };
  }

  #unwrap({ keyId, wrappedKey }: Envelope, binding: Binding): Uint8Array {
    return decrypt(wrappedKey, binding, this.#key(keyId));
  }

  #key(id: string): Uint8Array {
    const key = this.#keys.get(id);
    if (!key) throw new SealBroken(`it is sealed under key ${id}, which is not in the key ring`);
    return key;
  }
}
