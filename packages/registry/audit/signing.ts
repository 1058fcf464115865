import { RollcallError, type SignedHead } from '#contract';
import { generateSigningKey, readHead, signHead } from '#events';
import type { Registry } from '../registry.ts';
import { openSecret, sealSecret } from '../secrets/vault.ts';

/** One key signs the heads of all orgs. It belongs to none of them. */
const SIGNING_KEY = { org: '', uid: 'audit-signing-key', generation: 1 };

/** Seals a new signing key, unless there is one. */
export async function ensureSigningKey(registry: Registry): Promise<void> {
  await registry.db
    .insertInto('secrets')
    .values(sealSecret(registry, SIGNING_KEY, generateSigningKey()))
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function signedHead(registry: Registry, org: string): Promise<SignedHead> {
  const key = await openSecret<string>(registry, SIGNING_KEY);
  if ('problem' in key) {
    throw new RollcallError(
      'unavailable',
      `The signing key does not open: ${key.problem}. Check ROLLCALL_SEAL_KEYS.`,
    );
  }
  return signHead(await readHead(registry.db, org), key.value);
}
