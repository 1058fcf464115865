import { type RawBuilder, sql } from 'kysely';
import type { StaleCondition } from '../clusters/unrecorded.ts';
import type { Registry } from '../open.ts';
import { OrgWorker } from '../store/org-worker.ts';
import { system, write, type Writer } from '../store/write.ts';
import { decideCondition, type Verdict } from './conditions.ts';
import { checkWritable } from './prober-liveness.ts';
import { readyVerdict } from './readiness.ts';

const BATCH = 1000;
const LONGEST_VOUCH_MS = 5 * 60_000;
const UNRECORDED = "No probe result was recorded, because Rollcall's database took no writes.";

const millis = (count: unknown): RawBuilder<unknown> => sql`(${count})::float8 * interval '1 ms'`;

/** One way in which a condition goes stale. */
interface Staleness {
  applies: RawBuilder<boolean>;
  /** The column of the last observation, from which the change is dated. */
  since: 'last_heartbeat' | 'inventory_at';
  mark: { reason: string; streak_key: string; streak: number } | { inventory_stale: boolean };
  verdict: Verdict;
  /** Whether the fault is Rollcall's own, which makes one alert and not one per cluster. */
  blind: RawBuilder<boolean>;
}

/** `watching` is since when this process has seen the database without a break. */
function stalenesses({ settings, clock }: Registry, watching: Date): Staleness[] {
  const { probeInterval, probeTimeout, staleAfter, inventoryInterval } = settings;
  const now = new Date(clock.now());
  const ago = (count: unknown): RawBuilder<unknown> => sql`${now}::timestamptz - ${millis(count)}`;
  const rounds = (count: number): RawBuilder<unknown> => sql`greatest(${staleAfter}::int,
    ${count}::int * coalesce(interval_ms, ${probeInterval}) + coalesce(timeout_ms, ${probeTimeout}))`;
  const heard = sql`greatest(last_heartbeat, probe_since)`;
  return [
    {
      applies: sql`last_heartbeat < ${ago(staleAfter)} and reason <> 'HeartbeatStale'
        and ${heard} < ${ago(rounds(3))} and ${watching} < ${ago(rounds(2))}
        and (vouched_until is null or vouched_until < ${now}
             or ${heard} < ${ago(sql`${rounds(3)} + ${LONGEST_VOUCH_MS}`)})`,
      since: 'last_heartbeat',
      mark: { reason: 'HeartbeatStale', streak_key: '', streak: 0 },
      // A cluster that is still vouched for has waited too long on its prober, not on itself.
      blind: sql`coalesce(vouched_until >= ${now}, false) or not exists (
        select from shard_pulses as pulse
        where pulse.shard = cluster_health.shard and pulse.since <= ${heard}
          and pulse.time > ${heard} + ${millis(rounds(3))} * 2 / 3)`,
      verdict: readyVerdict('HeartbeatStale', 'No prober has reported on this cluster.'),
    },
    {
      applies: sql`inventory_at < ${ago(2 * inventoryInterval + staleAfter)} and not inventory_stale
        and ${watching} < ${ago(inventoryInterval + staleAfter)}`,
      since: 'inventory_at',
      mark: { inventory_stale: true },
      blind: sql`false`,
      verdict: {
        type: 'NodesReady',
        status: 'Unknown',
        reason: 'NotObserved',
        message: 'The nodes have not been listed for two inventory intervals.',
      },
    },
  ];
}

async function markStale(
  writer: Writer,
  { applies, since, mark, verdict, blind }: Staleness,
): Promise<number> {
  const { tx, org } = writer;
  const rows = await tx
    .selectFrom('cluster_health')
    .innerJoin('clusters', 'clusters.uid', 'cluster_health.uid')
    .select(['id', 'state', 'last_heartbeat', 'inventory_at', blind.as('blind')])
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
      decideCondition(row.state, row.blind ? { ...verdict, blind: true } : verdict, row[since]),
    ),
  );
  return rows.length;
}

async function orgsWithStale(registry: Registry, watching: Date): Promise<string[]> {
  const kinds = stalenesses(registry, watching);
  const rows = await registry.db
    .selectFrom('cluster_health')
    .select('org')
    .distinct()
    .where((eb) => eb.or(kinds.map(({ applies }) => sql<boolean>`(${applies})`)))
    .execute();
  return rows.map(({ org }) => org);
}

/** Appends the changes of an org's conditions that have gone stale. */
async function recordStale(registry: Registry, org: string, watching: Date): Promise<void> {
  for (const kind of stalenesses(registry, watching)) {
    const pass = (): Promise<number> =>
      write(registry, system(org, 'sweep'), (writer) => markStale(writer, kind));
    while ((await pass()) === BATCH);
  }
}

/** The conditions that are stale for a process that has been `watching`, among some or all. */
async function findStale(
  registry: Registry,
  watching: Date,
  among?: string[],
): Promise<StaleCondition[]> {
  const found = stalenesses(registry, watching).map(async ({ applies, since, verdict }) => {
    const ready = verdict.type === 'Ready';
    // A cluster that died meanwhile must not read True again while its failure is being confirmed.
    const unconfirmed = sql`streak > 0 and ${ready}::boolean`;
    const rows = await registry.db
      .selectFrom('cluster_health')
      .select(['org', 'uid', since])
      .where(
        among
          ? sql<boolean>`uid = any(${among}::uuid[]) and ((${applies}) or (${unconfirmed}))`
          : applies,
      )
      .execute();
    const shown: Verdict = ready ? { ...verdict, message: UNRECORDED, blind: true } : verdict;
    return rows.map(({ org, uid, [since]: time }) => ({
      org,
      uid,
      condition: { ...shown, lastTransitionTime: time.toISOString() },
    }));
  });
  return (await Promise.all(found)).flat();
}

/**
 * Tells readers what is stale and not in the log. What they were told stays until a prober reports
 * or the log has it. More is added only if `watching` is given, for the `orgs` named or for all.
 */
async function showUnrecorded(registry: Registry, watching?: Date, orgs?: string[]): Promise<void> {
  const { uids } = registry.unrecorded;
  const kept = uids.length > 0 ? await findStale(registry, new Date(0), uids) : [];
  const known = new Set(uids);
  const stale = watching ? await findStale(registry, watching) : [];
  const added = stale.filter(({ org, uid }) => !known.has(uid) && (orgs?.includes(org) ?? true));
  registry.unrecorded.set([...kept, ...added]);
}

/** A pause in writes or reads that is longer than this may have kept probers from reporting. */
const breakMs = ({ settings }: Registry): number => Math.max(settings.staleAfter / 3, 5000);

/** A run of successes, which starts again after a pause. */
function unbrokenRun(registry: Registry) {
  const { clock } = registry;
  let start = clock.now();
  let last = start;
  return {
    since(): Date {
      if (clock.now() - last > breakMs(registry)) start = clock.now();
      return new Date(start);
    },
    extend: (): void => void (last = clock.now()),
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
export function createSweep(registry: Registry): Sweep {
  const [reads, writes] = [unbrokenRun(registry), unbrokenRun(registry)];
  /** From when to when each org's log refused the sweep, while the org still has something stale. */
  const refusals = new Map<string, { from: number; to: number }>();
  const worker = new OrgWorker(registry, 'sweep', async (org) => {
    const { from = registry.clock.now(), to = 0 } = refusals.get(org) ?? {};
    const resumed = to - from > breakMs(registry) ? to : 0;
    try {
      await recordStale(registry, org, new Date(Math.max(+writes.since(), resumed)));
    } catch (error) {
      refusals.set(org, { from, to: registry.clock.now() });
      throw error;
    }
  });

  async function readableSince(): Promise<Date> {
    await sql`select 1`.execute(registry.db);
    const since = reads.since();
    reads.extend();
    return since;
  }

  async function pass(): Promise<void> {
    const readable = await readableSince();
    let orgs: string[];
    try {
      await checkWritable(registry.db);
      orgs = await orgsWithStale(registry, writes.since());
      writes.extend();
    } catch (error) {
      await showUnrecorded(registry, await readableSince());
      throw error;
    }
    for (const org of orgs) worker.wake(org);
    for (const org of refusals.keys()) if (!orgs.includes(org)) refusals.delete(org);
    const refused = [...refusals.keys()];
    await showUnrecorded(registry, refused.length > 0 ? readable : undefined, refused);
  }

  return { pass, stop: () => worker.stop() };
}
