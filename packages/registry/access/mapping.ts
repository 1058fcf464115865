// ROLLCALL_OIDC_MAPPING is a setting and so in no org's log. Its past values are kept for auditors.
import { isDeepStrictEqual } from 'node:util';
import type { Store, WithSettings } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';
import type { MappingEntry } from './tables.ts';

/** The value of an entry that matches every person. */
export const ANYONE = '*';

/** The mapping at a time, or the last one. Undefined before the first that was recorded. */
export async function mappingAt(db: Db, time?: Date): Promise<MappingEntry[] | undefined> {
  const all = db.selectFrom('oidc_mappings').select('entries').orderBy('since', 'desc').limit(1);
  return (await (time ? all.where('since', '<=', time) : all).executeTakeFirst())?.entries;
}

/** Call it before a process authenticates anybody. */
export async function recordMapping({
  db,
  clock,
  settings,
}: Pick<Store, 'db' | 'clock'> & WithSettings): Promise<void> {
  const entries = settings.oidcMapping ?? [];
  if (isDeepStrictEqual(await mappingAt(db), entries)) return;
  await db
    .insertInto('oidc_mappings')
    .values({ since: new Date(clock.now()), entries: JSON.stringify(entries) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** An org's entries, without those that an earlier entry always takes the place of. */
export function entriesOfOrg(mapping: MappingEntry[], org: string): MappingEntry[] {
  const decides = (entry: MappingEntry): boolean =>
    mapping.find(({ value }) => value === ANYONE || value === entry.value) === entry;
  return mapping.filter((entry) => entry.org === org && decides(entry));
}
