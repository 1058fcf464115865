import type { SignedHead } from '#contract';
import { generateSigningKey, readHead, signHead } from '#events';
import { ensureOwnSecret, openOwnSecret, type Vault } from '../secrets/vault.ts';

/** One key signs the heads of all orgs. */
const SIGNING_KEY = 'audit-signing-key';

export const ensureSigningKey = (parts: Vault): Promise<void> =>
  ensureOwnSecret(parts, SIGNING_KEY, generateSigningKey());

export async function signedHead(parts: Vault, org: string): Promise<SignedHead> {
  const key = await openOwnSecret<string>(parts, SIGNING_KEY);
  return signHead(await readHead(parts.db, org), key);
}
