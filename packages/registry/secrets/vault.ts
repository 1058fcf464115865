import type { Insertable, Selectable } from 'kysely';
import { RollcallError } from '#contract';
import { type Binding, type Envelope, type KeyRing, SealBroken } from '#seal';
import { batched } from '../store/batched.ts';
import type { Db, Tables } from '../store/tables.ts';

/** The sealed secrets, and the keys that open them. */
export interface Vault {
  readonly db: Db;
  readonly keys: KeyRing;
}

export type SealedSecret = Insertable<Tables['secrets']>;

export const toRow = ({ org, uid, generation }: Binding, envelope: Envelope): SealedSecret => ({
  org,
  uid,
  generation,
  key_id: envelope.keyId,
  wrapped_key: envelope.wrappedKey,
  ciphertext: envelope.ciphertext,
});

export const toEnvelope = (row: Selectable<Tables['secrets']>): Envelope => ({
  keyId: row.key_id,
  wrappedKey: row.wrapped_key,
  ciphertext: row.ciphertext,
});

export const sealSecret = (
  { keys }: Pick<Vault, 'keys'>,
  binding: Binding,
  value: unknown,
): SealedSecret => toRow(binding, keys.seal(JSON.stringify(value), binding));

/** Replaces any earlier generation. */
export async function storeSecret(tx: Db, secret: SealedSecret): Promise<void> {
  await tx
    .insertInto('secrets')
    .values(secret)
    .onConflict((conflict) => conflict.column('uid').doUpdateSet(secret))
    .execute();
}

export async function destroySecrets(tx: Db, uids: string[]): Promise<void> {
  await tx.deleteFrom('secrets').where('uid', 'in', uids).execute();
}

export type Opened<T> = { value: T; generation: number } | { problem: string };

export function unseal<T>(
  { keys }: Pick<Vault, 'keys'>,
  { org, uid }: Omit<Binding, 'generation'>,
  row: Selectable<Tables['secrets']> | undefined,
): Opened<T> {
  if (!row?.ciphertext) return { problem: 'it is not in the database' };
  const { generation } = row;
  try {
    const text = keys.open(toEnvelope(row), { org, uid, generation });
    return { value: JSON.parse(text) as T, generation };
  } catch (error) {
    if (error instanceof SealBroken) return { problem: error.message };
    throw error;
  }
}

const readSecret = batched(async (db, uids: readonly string[]) => {
  const rows = await db.selectFrom('secrets').selectAll().where('uid', 'in', uids).execute();
  const found = new Map(rows.map((row) => [row.uid, row]));
  return uids.map((uid) => found.get(uid));
});

/** The current generation of a secret, or why it does not open. */
export async function openSecret<T>(
  parts: Vault,
  owner: Omit<Binding, 'generation'>,
): Promise<Opened<T>> {
  return unseal(parts, owner, await readSecret(parts.db, owner.uid));
}

/** Stores a secret that belongs to no org, unless another process has stored one first. */
export async function ensureOwnSecret(parts: Vault, uid: string, value: unknown): Promise<void> {
  await parts.db
    .insertInto('secrets')
    .values(sealSecret(parts, { org: '', uid, generation: 1 }, value))
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function openOwnSecret<T>(parts: Vault, uid: string): Promise<T> {
  const opened = await openSecret<T>(parts, { org: '', uid });
  if ('value' in opened) return opened.value;
  throw new RollcallError(
    'unavailable',
    `The ${uid} does not open: ${opened.problem}. Check ROLLCALL_SEAL_KEYS.`,
  );
}
