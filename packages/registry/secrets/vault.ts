import type { Insertable, Selectable } from 'kysely';
import { type Binding, type Envelope, SealBroken } from '#seal';
import type { Registry } from '../registry.ts';
import type { Db, Tables } from '../tables.ts';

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

export const sealSecret = ({ keys }: Registry, binding: Binding, value: unknown): SealedSecret =>
  toRow(binding, keys.seal(JSON.stringify(value), binding));

/** Replaces any earlier generation. */
export async function storeSecret(tx: Db, secret: SealedSecret): Promise<void> {
  await tx
    .insertInto('secrets')
    .values(secret)
    .onConflict((conflict) => conflict.column('uid').doUpdateSet(secret))
    .execute();
}

export async function destroySecret(tx: Db, uid: string): Promise<void> {
  await tx.deleteFrom('secrets').where('uid', '=', uid).execute();
}

export type Opened<T> = { value: T; generation: number } | { problem: string };

/** The current generation of a secret, or why it does not open. */
export async function openSecret<T>(
  { db, keys }: Registry,
  { org, uid }: Omit<Binding, 'generation'>,
): Promise<Opened<T>> {
  const row = await db.selectFrom('secrets').selectAll().where('uid', '=', uid).executeTakeFirst();
  if (!row) return { problem: 'it is not in the database' };
  const { generation } = row;
  try {
    const text = keys.open(toEnvelope(row), { org, uid, generation });
    return { value: JSON.parse(text) as T, generation };
  } catch (error) {
    if (error instanceof SealBroken) return { problem: error.message };
    throw error;
  }
}
