import { randomUUID } from 'node:crypto';
import {
  joinSelectors,
  RollcallError,
  selectorImplies,
  type Silence,
  type SilenceRequest,
  type SilenceState,
} from '#contract';
import { checkSelectorInScope, outOfScope } from '../access/confine.ts';
import type { Principal } from '../access/principal.ts';
import { inScope } from '../access/rights.ts';
import { loadCluster } from '../clusters/projection.ts';
import type { Store } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';
import { write, type Writer } from '../store/write.ts';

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

/** A caller with a scope starts and ends only silences of clusters in it. */
async function checkControl(
  { tx, org }: Writer,
  principal: Principal,
  { selector, cluster: name, scope }: Pick<SilenceState, 'selector' | 'cluster' | 'scope'>,
): Promise<void> {
  const covered = joinSelectors(selector, scope);
  if (name === null) return checkSelectorInScope(principal, covered, 'this silence');
  const cluster = await loadCluster(tx, org, name);
  if (cluster ? inScope(principal, cluster.labels) : selectorImplies(covered, principal.scope))
    return;
  throw outOfScope(principal, `no cluster named ${name} lies in it`);
}

export function createSilence(
  parts: Store,
  author: Principal,
  request: SilenceRequest,
): Promise<Silence> {
  return write(parts, author, async (writer) => {
    const created = writer.time.toISOString();
    const { selector = '', cluster = null, from = created, until, comment } = request;
    if (until <= from || until <= created) {
      throw new RollcallError('invalid_request', 'until must lie in the future, and after from.');
    }
    await checkControl(writer, author, { selector, cluster });
    if ((await currentSilences(writer.tx, writer.org, writer.time)).length >= MAX_SILENCES) {
      throw new RollcallError(
        'conflict',
        `An org may have ${MAX_SILENCES} silences. Use one with a selector in place of many.`,
      );
    }
    // A name can pass to another team's cluster, which the silence must then not cover.
    const { scope, actor, actorName } = author;
    const data = {
      id: randomUUID(),
      selector,
      cluster,
      from,
      until,
      comment,
      ...(scope && { scope }),
    };
    await writer.append([{ type: 'SilenceCreated', data }]);
    return { ...data, created, actor, actorName };
  });
}

export function removeSilence(parts: Store, author: Principal, id: string): Promise<boolean> {
  return write(parts, author, async (writer) => {
    const found = await selectSilences(writer.tx, writer.org)
      .where('id', '=', id)
      .executeTakeFirst();
    if (!found) return false;
    await checkControl(writer, author, found.state);
    await writer.append([{ type: 'SilenceDeleted', data: { id } }]);
    return true;
  });
}
