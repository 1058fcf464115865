import { SealBroken } from '#seal';
import { toEnvelope, toRow, type Vault } from './vault.ts';

const RESEAL_BATCH = 200;

export interface KeyUse {
  id: string;
  state: 'sealing' | 'opening' | 'missing';
  secrets: number;
}

/** Every key that is in the ring or holds a secret. */
export async function listKeys({ db, keys }: Vault): Promise<KeyUse[]> {
  const rows = await db
    .selectFrom('secrets')
    .select(['key_id', (eb) => eb.fn.countAll<number>().as('secrets')])
    .groupBy('key_id')
    .execute();
  const counts = new Map(rows.map((row) => [row.key_id, row.secrets]));
  return [...new Set([...keys.ids, ...counts.keys()])].map((id) => ({
    id,
    state: id === keys.sealingId ? 'sealing' : keys.ids.includes(id) ? 'opening' : 'missing',
    secrets: counts.get(id) ?? 0,
  }));
}

/** Throws unless the ring has every key in use. A process without them would be blind. */
export async function requireKeys(parts: Vault): Promise<void> {
  const missing = (await listKeys(parts)).find((key) => key.state === 'missing');
  if (!missing) return;
  throw new Error(
    `ROLLCALL_SEAL_KEYS lacks the key with id ${missing.id}, which seals ${missing.secrets} of ` +
      'the stored secrets. Add it (when embedded, put back the file seal-keys in the data folder). ' +
      `If it is lost for good, run \`rollcall admin keys --forget ${missing.id}\`.`,
  );
}

/** Destroys what a lost key sealed, and returns how many secrets that was. */
export async function forgetKey({ db, keys }: Vault, id: string): Promise<number> {
  if (keys.ids.includes(id)) {
    throw new Error(`Key ${id} is not lost. To retire it, run \`rollcall admin reseal\`.`);
  }
  const result = await db.deleteFrom('secrets').where('key_id', '=', id).executeTakeFirst();
  if (result.numDeletedRows === 0n) throw new Error(`No secret is sealed under a key ${id}.`);
  return Number(result.numDeletedRows);
}

/**
 * Wraps every secret under the first key. Each row moves alone, and only if it is still as it was
 * read, so an interruption or a rotation meanwhile loses nothing.
 */
export async function reseal(
  { db, keys }: Vault,
  progress: (resealed: number) => void,
): Promise<{ resealed: number; unreadable: number }> {
  const outcome = { resealed: 0, unreadable: 0 };
  for (let after: string | undefined = ''; after !== undefined; progress(outcome.resealed)) {
    const from: string = after;
    const rows = await db
      .selectFrom('secrets')
      .selectAll()
      .where('key_id', '!=', keys.sealingId)
      .where('uid', '>', from)
      .orderBy('uid')
      .limit(RESEAL_BATCH)
      .execute();
    for (const row of rows) {
      try {
        const { numUpdatedRows } = await db
          .updateTable('secrets')
          .set(toRow(row, keys.rewrap(toEnvelope(row), row)))
          .where('uid', '=', row.uid)
          .where('wrapped_key', '=', row.wrapped_key)
          .executeTakeFirst();
        outcome.resealed += Number(numUpdatedRows);
      } catch (error) {
        if (!(error instanceof SealBroken)) throw error;
        outcome.unreadable += 1;
      }
    }
    after = rows.at(-1)?.uid;
  }
  return outcome;
}
