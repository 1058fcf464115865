import type { SignedHead } from '#contract';
import { generateSigningKey, readHead, signHead } from '#events';
import { ensureOwnSecret, openOwnSecret, type Vault } from '../secrets/vault.ts';

/** One key signs the heads of all orgs. */
const SIGNING_KEY = 'audit-signing-key';

export const ensureSigningKey = (registry: Vault): Promise<void> =>
  ensureOwnSecret(registry, SIGNING_KEY, generateSigningKey());

export async function signedHead(registry: Vault, org: string): Promise<SignedHead> {
  const key = await openOwnSecret<string>(registry, SIGNING_KEY);
  return signHead(await readHead(registry.db, org), key);
}
