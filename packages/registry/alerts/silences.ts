import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  joinSelectors,
  type NewSilence,
  NO_END,
  RollcallError,
  selectorImplies,
  type Silence,
  type SilenceRequest,
  type SilenceState,
  fieldError,
} from '#contract';
import { checkSelectorInScope, outOfScope } from '../access/confine.ts';
import type { Principal } from '../access/principal.ts';
import { inScope } from '../access/rights.ts';
import { loadCluster } from '../clusters/projection.ts';
import { listLabels } from '../clusters/queries.ts';
import { chunks } from '../collections.ts';
import type { Store } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';
import { write, writeDryRun, type Writer } from '../store/write.ts';
import { coverageOf } from './routing/silence-matcher.ts';
import { checkCron, isFrequent, occurrencesAfter } from './schedule.ts';

const MAX_SILENCES = 1000;
/** With more, one editor could make a month's report too large for the whole org. */
const MAX_FREQUENT_WINDOWS = 5;
const OCCURRENCES_SHOWN = 5;

const selectSilences = (db: Db, org: string) =>
  db.selectFrom('silences').select('state').where('org', '=', org);

/** The silences that have not ended, as they are stored. */
export async function currentSilences(db: Db, org: string, now: Date): Promise<Silence[]> {
  const rows = await selectSilences(db, org)
    .where('until', '>', now)
    .orderBy('until')
    .orderBy('id')
    .execute();
  return rows.map((row) => row.state);
}

function withOccurrences(silence: Silence, now: number): Silence {
  if (!silence.schedule) return silence;
  const created = Date.parse(silence.created);
  const next: Silence['next'] = [];
  for (const { start, end } of occurrencesAfter(silence, Math.max(now, created))) {
    next.push({ start: new Date(Math.max(start, created)).toJSON(), end: new Date(end).toJSON() });
    if (next.length === OCCURRENCES_SHOWN) break;
  }
  return { ...silence, next };
}

export async function listSilences(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  org: string,
): Promise<Silence[]> {
  const shown: Silence[] = [];
  // A thousand schedules in one turn of the event loop would hold up probes.
  for (const some of chunks(await currentSilences(db, org, new Date(clock.now())), 50)) {
    shown.push(...some.map((silence) => withOccurrences(silence, clock.now())));
    await nextTurn();
  }
  return shown;
}

export async function getSilence(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  org: string,
  id: string,
): Promise<Silence> {
  const row = await selectSilences(db, org).where('id', '=', id).executeTakeFirst();
  if (!row)
    throw new RollcallError(
      'not_found',
      `No silence has the id ${id}. List silences to see the ids.`,
    );
  return withOccurrences(row.state, clock.now());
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

const isFrequentWindow = ({ maintenance, schedule }: Silence | SilenceRequest): boolean =>
  Boolean(maintenance && schedule && isFrequent(schedule));

function checkRoom(current: Silence[], request: SilenceRequest): void {
  if (current.length >= MAX_SILENCES) {
    throw new RollcallError(
      'conflict',
      `An org may have ${MAX_SILENCES} silences. Use one with a selector in place of many.`,
    );
  }
  if (
    isFrequentWindow(request) &&
    current.filter(isFrequentWindow).length >= MAX_FREQUENT_WINDOWS
  ) {
    throw new RollcallError(
      'conflict',
      `An org may have ${MAX_FREQUENT_WINDOWS} maintenance windows that start more than once an hour. Give the cron expression one minute.`,
    );
  }
}

async function appendSilence(
  writer: Writer,
  author: Principal,
  request: SilenceRequest,
): Promise<Silence> {
  const created = writer.time.toISOString();
  const { selector = '', cluster = null, from = created, until = NO_END } = request;
  const { comment, schedule, conditions, maintenance } = request;
  if (until <= from || until <= created) {
    throw fieldError('until', 'The end must lie in the future, and after the start.');
  }
  await checkControl(writer, author, { selector, cluster });
  checkRoom(await currentSilences(writer.tx, writer.org, writer.time), request);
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
    ...(schedule && { schedule }),
    ...(conditions && { conditions }),
    ...(maintenance && { maintenance }),
  };
  const silence = withOccurrences({ ...data, created, actor, actorName }, +writer.time);
  if (silence.next?.length === 0) {
    throw fieldError(
      'schedule.cron',
      'The schedule never occurs between the start and the end. Check them, and its day and month.',
    );
  }
  await writer.append([{ type: 'SilenceCreated', data }]);
  return silence;
}

export async function createSilence(
  parts: Store,
  author: Principal,
  request: SilenceRequest,
  { dryRun = false } = {},
): Promise<NewSilence> {
  if (request.schedule) checkCron(request.schedule.cron);
  // Read first, so that no failure can hide from the caller a silence that was made.
  const { org } = author;
  const fleet = await parts.limiters.reads.run(org, () =>
    listLabels(parts.db, org, request.cluster),
  );
  const silence = await (dryRun ? writeDryRun : write)(parts, author, (writer) =>
    appendSilence(writer, author, request),
  );
  return { ...silence, clusters: fleet.filter(coverageOf(silence)).length };
}

export function removeSilence(parts: Store, author: Principal, id: string): Promise<boolean> {
  return write(parts, author, async (writer) => {
    const found = await selectSilences(writer.tx, writer.org)
      .where('id', '=', id)
      .executeTakeFirst();
    if (!found) return false;
    await checkControl(writer, author, found.state);
    const { cluster, selector, comment } = found.state;
    await writer.append([{ type: 'SilenceDeleted', data: { id, cluster, selector, comment } }]);
    return true;
  });
}
