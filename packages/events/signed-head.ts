import { createPublicKey, generateKeyPairSync, sign, verify } from 'node:crypto';
import type { Head } from './heads.ts';

export interface SignedHead {
  org: string;
  position: number;
  hash: string;
  time: string;
  signature: string;
  publicKey: string;
}

const message = (head: Omit<SignedHead, 'signature' | 'publicKey'>): Buffer =>
  Buffer.from(['rollcall-head', head.org, head.position, head.hash, head.time].join('\n'));

/** A new Ed25519 private key, in PEM. */
export const generateSigningKey = (): string =>
  generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();

export function signHead({ org, position, hash, time }: Head, signingKey: string): SignedHead {
  const head = { org, position, hash, time: time.toISOString() };
  const { x = '' } = createPublicKey(signingKey).export({ format: 'jwk' });
  return {
    ...head,
    signature: sign(null, message(head), signingKey).toString('base64'),
    publicKey: Buffer.from(x, 'base64url').toString('base64'),
  };
}

export function isSigned(head: SignedHead): boolean {
  const raw = Buffer.from(head.publicKey, 'base64');
  if (raw.length !== 32) return false;
  const key = { kty: 'OKP', crv: 'Ed25519', x: raw.toString('base64url') };
  return verify(null, message(head), { key, format: 'jwk' }, Buffer.from(head.signature, 'base64'));
}
