import { randomUUID } from 'node:crypto';
import { RollcallError, type Silence, type SilenceRequest } from '#contract';
import type { Store } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';
import { type Author, write } from '../store/write.ts';

const MAX_SILENCES = 1000;

const selectSilences = (db: Db, org: string) =>
  db.selectFrom('silences').select('state').where('org', '=', org);

async function currentSilences(db: Db, org: string, now: Date): Promise<Silence[]> {
  const rows = await selectSilences(db, org)
    .where('until', '>', now)
    .orderBy('until')
    .orderBy('id')
    .execute();
  return rows.map((row) => row.state);
}

export const listSilences = (
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  org: string,
): Promise<Silence[]> => currentSilences(db, org, new Date(clock.now()));

export async function getSilence(
  { db }: Pick<Store, 'db'>,
  org: string,
  id: string,
): Promise<Silence> {
  const row = await selectSilences(db, org).where('id', '=', id).executeTakeFirst();
  if (!row)
    throw new RollcallError(
      'not_found',
      `No silence has the id ${id}. List silences to see the ids.`,
    );
  return row.state;
}

export function createSilence(
  parts: Store,
  author: Author,
  request: SilenceRequest,
): Promise<Silence> {
  return write(parts, author, async (writer) => {
    const created = writer.time.toISOString();
    const { selector = '', cluster = null, from = created, until, comment } = request;
    if (until <= from || until <= created) {
      throw new RollcallError('invalid_request', 'until must lie in the future, and after from.');
    }
    if ((await currentSilences(writer.tx, writer.org, writer.time)).length >= MAX_SILENCES) {
      throw new RollcallError(
        'conflict',
        `An org may have ${MAX_SILENCES} silences. Use one with a selector in place of many.`,
      );
    }
    const data = { id: randomUUID(), selector, cluster, from, until, comment };
    await writer.append([{ type: 'SilenceCreated', data }]);
    return { ...data, created, actor: author.actor };
  });
}

export function removeSilence(parts: Store, author: Author, id: string): Promise<boolean> {
  return write(parts, author, async (writer) => {
    const found = await selectSilences(writer.tx, writer.org)
      .where('id', '=', id)
      .executeTakeFirst();
    if (found) await writer.append([{ type: 'SilenceDeleted', data: { id } }]);
    return found !== undefined;
  });
}
