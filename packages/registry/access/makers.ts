import { readEntries } from '#events';
import { parseEntry } from '../store/events.ts';
import type { Db } from '../store/tables.ts';
import type { Principal } from './principal.ts';

/**
 * The caller's selector, then those of the token that made it, of that one's maker, and so on. One
 * person may hold them all. They are read from the log, so a revoked maker still counts. Each but
 * the first costs a search of the org's TokenCreated events, so take no more than you need.
 */
export async function* selectorsOfMakers(db: Db, principal: Principal): AsyncGenerator<string> {
  yield principal.selector;
  let { actor } = principal;
  let before: number | undefined;
  while (actor.startsWith('token:')) {
    const entries = await readEntries(db, principal.org, {
      types: ['TokenCreated'],
      containing: `"name":${JSON.stringify(actor.slice('token:'.length))}`,
      before,
      order: 'desc',
      limit: 1,
    });
    const [made] = entries.map(parseEntry);
    if (made?.type !== 'TokenCreated') return;
    yield made.data.selector;
    [actor, before] = [made.actor, made.position];
  }
}
