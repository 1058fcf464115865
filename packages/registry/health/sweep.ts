import { type RawBuilder, sql } from 'kysely';
import type { WithUnrecorded } from '../clusters/unrecorded.ts';
import { OrgWorker } from '../store/org-worker.ts';
import type { Store, WithLogging, WithSettings } from '../store/parts.ts';
import { system, write, type Writer } from '../store/write.ts';
import { decideCondition } from './conditions.ts';
import { checkWritable } from './prober-liveness.ts';
import { showUnrecorded } from './show-unrecorded.ts';
import { type Staleness, stalenesses } from './staleness.ts';

const BATCH = 1000;

async function markStale(
  writer: Writer,
  { applies, since, mark, verdicts, blind }: Staleness,
): Promise<number> {
  const { tx, org } = writer;
  const rows = await tx
    .selectFrom('cluster_health')
    .innerJoin('clusters', 'clusters.uid', 'cluster_health.uid')
    .select(['id', 'state', 'last_heartbeat', 'checked_at', blind.as('blind')])
    .where('cluster_health.org', '=', org)
    .where(applies)
    .limit(BATCH)
    .forNoKeyUpdate('cluster_health')
    .execute();
  if (rows.length === 0) return 0;
  await tx
    .updateTable('cluster_health')
    .set(mark)
    .where(
      'id',
      'in',
      rows.map((row) => row.id),
    )
    .execute();
  await writer.append(
    rows.flatMap((row) =>
      verdicts(row.state.conditions).flatMap((verdict) =>
        decideCondition(row.state, row.blind ? { ...verdict, blind: true } : verdict, row[since]),
      ),
    ),
  );
  return rows.length;
}

/** The orgs that have something stale, and until when no other can have. */
async function findStaleOrgs(
  parts: Pick<Store, 'db' | 'clock'> & WithSettings,
  watchingSince: Date,
): Promise<{ orgs: string[]; calmUntil: number }> {
  const { staleAfter, checkInterval } = parts.settings;
  // A row that is added or changed from now on has about the whole of these times before it.
  const longest = parts.clock.now() + Math.min(staleAfter / 2, checkInterval);
  const kinds = stalenesses(parts, watchingSince);
  const any = (tests: RawBuilder<boolean>[]) => sql`(${sql.join(tests, sql`) or (`)})`;
  const { rows } = await sql<{ org: string; stale: boolean; earliest: Date | null }>`
    select org, bool_or(${any(kinds.map(({ applies }) => applies))}) as stale,
      min(least(${sql.join(kinds.map(({ earliest }) => earliest))})) as earliest
    from cluster_health where ${any(kinds.map(({ mayApplyBy }) => mayApplyBy(new Date(longest))))}
    group by org`.execute(parts.db);
  return {
    orgs: rows.flatMap(({ org, stale }) => (stale ? org : [])),
    calmUntil: rows.reduce((until, { earliest }) => Math.min(until, +(earliest ?? until)), longest),
  };
}

/** Appends the changes of an org's conditions that have gone stale. */
async function recordStale(
  parts: Store & WithSettings,
  org: string,
  watchingSince: Date,
): Promise<void> {
  for (const kind of stalenesses(parts, watchingSince)) {
    let marked: number;
    do {
      marked = await write(parts, system(org, 'sweep'), (writer) => markStale(writer, kind));
    } while (marked === BATCH);
  }
}

/** A pause in writes or reads that is longer than this may have kept probers from reporting. */
const breakMs = ({ settings }: WithSettings): number => Math.max(settings.staleAfter / 3, 5000);

/** A run of successes, which starts again after a pause. */
function unbrokenRun(parts: Pick<Store, 'clock'> & WithSettings) {
  const { clock } = parts;
  let start = clock.now();
  let last = start;
  return {
    since(): Date {
      if (clock.now() - last > breakMs(parts)) start = clock.now();
      return new Date(start);
    },
    extend(): void {
      last = clock.now();
    },
  };
}

export interface Sweep {
  /** Finds what is stale, and has each org's changes appended in the background. */
  pass: () => Promise<void>;
  stop: () => Promise<void>;
}

/**
 * Turns conditions Unknown when nobody checks them. After its start, and after any break in the
 * writes of the database or of one org, it gives probers time to report before it appends anything.
 * While only reads work, it tells this process's readers what is stale instead.
 */
export function createSweep(parts: Store & WithSettings & WithLogging & WithUnrecorded): Sweep {
  const reads = unbrokenRun(parts);
  const writes = unbrokenRun(parts);
  /** From when to when each org's log refused the sweep, while the org still has something stale. */
  const refusals = new Map<string, { from: number; to: number }>();
  const worker = new OrgWorker(parts, 'sweep', async (org) => {
    const from = refusals.get(org)?.from ?? parts.clock.now();
    try {
      await recordStale(parts, org, writableSince(org));
    } catch (error) {
      refusals.set(org, { from, to: parts.clock.now() });
      throw error;
    }
  });

  /** Until when nothing can be stale, so that a healthy fleet is seldom scanned. */
  let calmUntil = 0;

  /** Since when both the database and the org's log have taken writes without a long break. */
  function writableSince(org: string): Date {
    const refusal = refusals.get(org);
    const wasLong = refusal !== undefined && refusal.to - refusal.from > breakMs(parts);
    return new Date(Math.max(writes.since().getTime(), wasLong ? refusal.to : 0));
  }

  async function readableSince(): Promise<Date> {
    await sql`select 1`.execute(parts.db);
    const since = reads.since();
    reads.extend();
    return since;
  }

  async function pass(): Promise<void> {
    const readable = await readableSince();
    let orgs: string[] = [];
    try {
      await checkWritable(parts.db);
      const writable = writes.since();
      if (parts.clock.now() >= calmUntil)
        ({ orgs, calmUntil } = await findStaleOrgs(parts, writable));
      writes.extend();
    } catch (error) {
      await showUnrecorded(parts, { watchingSince: await readableSince() });
      throw error;
    }
    for (const org of orgs) worker.wake(org);
    for (const org of refusals.keys()) if (!orgs.includes(org)) refusals.delete(org);
    const refused = [...refusals.keys()];
    const add = refused.length > 0 ? { watchingSince: readable, orgs: refused } : undefined;
    await showUnrecorded(parts, add);
  }

  return { pass, stop: () => worker.stop() };
}
