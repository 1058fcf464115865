import { sql } from 'kysely';
import { loadClusters } from '../clusters/projection.ts';
import { chunks, groupBy } from '../collections.ts';
import { OrgWorker } from '../store/org-worker.ts';
import type { Store, WithLogging } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';
import { system, write, type Writer } from '../store/write.ts';
import { decideCondition } from './conditions.ts';
import { insertHeartbeats, numbers, type RoundTiming } from './heartbeats.ts';
import { countRound, type Evidence, type Readiness, readyVerdict } from './readiness.ts';
import { inShare, mayRecord, type Share } from './sharing/share.ts';
import type { Target } from './targets.ts';

/** The result of one probe round. Times are in milliseconds, on the database's clock. */
export interface Round extends RoundTiming, Evidence {
  target: Target;
  message: string;
}

const BATCH = 2000;
const CLOCK_SLACK_MS = 20;

const moment = (column: string) => sql`to_timestamp(${sql.ref(column)} / 1000.0)`;

/** The last round of each cluster whose rounds all have one reason. */
function lastOfUnchanged(rounds: Round[]): Round[] {
  const last = new Map(rounds.map((round) => [round.target.id, round]));
  if (last.size === rounds.length) return rounds;
  for (const { target, reason } of rounds)
    if (last.get(target.id)?.reason !== reason) last.delete(target.id);
  return [...last.values()];
}

/**
 * Stores the heartbeats of `heard`, and moves the last heartbeat of every cluster whose rounds in
 * `inTurn` agree with its Ready, which is nearly all. Returns the other rounds. It holds no log and
 * waits for no row, so it can join no deadlock.
 */
async function recordSteady(
  db: Db,
  share: Share | undefined,
  heard: Round[],
  inTurn: Round[],
): Promise<Round[]> {
  const rounds = lastOfUnchanged(inTurn).filter(({ reason, target }) => reason === target.reason);
  const column = (valueOf: (round: Round) => number): string => numbers(rounds.map(valueOf));
  const { rows } = await sql<{ ids: number[] | null }>`
    with heard as (${insertHeartbeats(wavesOf(heard), mayRecord(share))}), steady as (
      select id, started, ended
      from unnest(
        ${column((round) => round.target.id)}::int[],
        ${column((round) => round.target.generation)}::int[],
        ${`{${rounds.map((round) => round.reason).join()}}`}::text[],
        ${column((round) => round.started)}::float8[],
        ${column((round) => round.ended)}::float8[]
      ) as result (id, generation, reason, started, ended), lateral (
        select from cluster_health
        where id = result.id and generation = result.generation and reason = result.reason
          and round < ${moment('started')} and ${inShare(share)}
        for no key update skip locked
      ) as locked
      where ${mayRecord(share)}
    ), moved as (
      update cluster_health as health
      set last_heartbeat = greatest(last_heartbeat, ${moment('ended')}),
          round = ${moment('started')}, streak_key = '', streak = 0
      from steady where health.id = steady.id
      returning health.id
    )
    select json_agg(id) as ids from moved`.execute(db);
  const moved = new Set(rows[0]?.ids);
  return inTurn.filter((round) => !moved.has(round.target.id));
}

/** Counts rounds towards a change of Ready, and appends the changes that they confirm. */
async function recordUnsettled(
  writer: Writer,
  share: Share | undefined,
  rounds: Round[],
): Promise<void> {
  const rows = await writer.tx
    .selectFrom('cluster_health')
    .select([
      'id',
      'generation',
      'round',
      'last_heartbeat',
      'reason',
      'streak_key',
      'streak',
      'unknown_streak',
    ])
    .where('id', '=', sql<number>`any(${rounds.map((round) => round.target.id)}::int[])`)
    .where(inShare(share))
    .where(mayRecord(share))
    .forNoKeyUpdate()
    .execute();
  const health = new Map(rows.map((row) => [row.id, row]));
  const counted = new Map<number, Readiness & { id: number; started: number; ended: number }>();
  const confirming: Round[] = [];
  for (const round of rounds) {
    const { target, started, ended, reason } = round;
    const row = health.get(target.id);
    // The cluster is removed or moved, the credential is rotated, or a round as recent has counted.
    if (row?.generation !== target.generation) continue;
    if (started < row.round.getTime() + target.leastGapMs) continue;
    // Two probers' rounds that were in flight together may have met the same fault.
    if (reason !== 'Healthy' && started < row.last_heartbeat.getTime() - CLOCK_SLACK_MS) continue;
    const next = countRound(row, round, target.failureThreshold);
    counted.set(target.id, { ...next, id: target.id, started, ended });
    const heard = new Date(Math.max(ended, row.last_heartbeat.getTime()));
    health.set(target.id, { ...row, ...next, round: new Date(started), last_heartbeat: heard });
    if (next.reason !== row.reason) confirming.push(round);
  }
  await sql`
    update cluster_health as health
    set last_heartbeat = greatest(last_heartbeat, ${moment('ended')}), round = ${moment('started')},
        reason = next.reason, streak_key = next.streak_key, streak = next.streak,
        unknown_streak = next.unknown_streak
    from json_to_recordset(${JSON.stringify([...counted.values()])}::text::json)
      as next (id int, reason text, streak_key text, streak int, unknown_streak int,
               started bigint, ended bigint)
    where health.id = next.id`.execute(writer.tx);
  for (const wave of wavesOf(confirming)) await appendChanges(writer, wave);
}

async function appendChanges(writer: Writer, confirming: Round[]): Promise<void> {
  const fleet = await loadClusters(
    writer.tx,
    writer.org,
    confirming.map(({ target }) => target.name),
  );
  await writer.append(
    confirming.flatMap(({ target, reason, message }) => {
      const cluster = fleet.get(target.name);
      return cluster ? decideCondition(cluster, readyVerdict(reason, message), writer.time) : [];
    }),
  );
}

/** Splits rounds into waves in which no cluster appears twice, keeping each cluster's order. */
function wavesOf(rounds: Round[]): Round[][] {
  const seen = new Map<number, number>();
  const waves = groupBy(rounds, ({ target }) => {
    const wave = seen.get(target.id) ?? 0;
    seen.set(target.id, wave + 1);
    return wave;
  });
  return [...waves.values()];
}

/** An org's rounds that wait for its log, oldest first, and how many of them each cluster has. */
interface Backlog {
  rounds: Round[];
  counts: Map<number, number>;
}

/**
 * Records rounds: the steady ones of all orgs together, and the others under each org's log, in the
 * background. The number of queries does not grow with the rounds of one cluster: in a busy prober
 * each query waits for the event loop, so a backlog would otherwise feed itself.
 * Results update rows and never insert them, so a late one cannot revive a removed cluster.
 */
export class RoundRecorder {
  readonly #parts: Store;
  readonly #share: Share | undefined;
  readonly #backlogs = new Map<string, Backlog>();
  readonly #worker: OrgWorker;

  /** With a share, only the rounds of its clusters count, and only while its prober's lease holds. */
  constructor(parts: Store & WithLogging, share?: Share) {
    this.#parts = parts;
    this.#share = share;
    this.#worker = new OrgWorker(parts, 'record rounds', (org) => this.#recordBacklog(org));
  }

  /** Resolves once the steady rounds are recorded. Make one call at a time. */
  async record(rounds: Round[]): Promise<void> {
    const { db } = this.#parts;
    if (rounds.length === 0) return;
    const inTurn = this.#backlogs.size === 0 ? rounds : this.#deferOvertaking(rounds);
    for (const round of await recordSteady(db, this.#share, rounds, inTurn)) this.#defer(round);
  }

  /** Resolves once the rounds in the background are recorded too. */
  stop(): Promise<void> {
    return this.#worker.stop();
  }

  /** Puts each round whose cluster has an earlier one waiting behind that, and returns the rest. */
  #deferOvertaking(rounds: Round[]): Round[] {
    return rounds.filter((round) => {
      const overtakes = this.#backlogs.get(round.target.org)?.counts.has(round.target.id);
      if (overtakes) this.#defer(round);
      return !overtakes;
    });
  }

  #defer(round: Round): void {
    const { org, id } = round.target;
    const backlog: Backlog = this.#backlogs.get(org) ?? { rounds: [], counts: new Map() };
    this.#backlogs.set(org, backlog);
    backlog.counts.set(id, (backlog.counts.get(id) ?? 0) + 1);
    if (backlog.rounds.push(round) === 1) this.#worker.wake(org);
  }

  /** A failure drops the org's whole backlog, so that its healthy clusters are steady again. */
  async #recordBacklog(org: string): Promise<void> {
    const backlog = this.#backlogs.get(org);
    if (!backlog) return;
    const { rounds, counts } = backlog;
    try {
      const byCluster = [...groupBy(rounds.splice(0), (round) => round.target.id).values()];
      for (const clusters of chunks(byCluster, BATCH)) {
        const batch = clusters.flat();
        await write(this.#parts, system(org, 'prober'), (writer) =>
          recordUnsettled(writer, this.#share, batch),
        );
        for (const { target } of batch) {
          const left = (counts.get(target.id) ?? 0) - 1;
          if (left > 0) counts.set(target.id, left);
          else counts.delete(target.id);
        }
      }
    } catch (error) {
      counts.clear();
      throw error;
    } finally {
      if (counts.size === 0) this.#backlogs.delete(org);
    }
  }
}

/** Records one set of rounds to its end. */
export async function recordRounds(
  parts: Store & WithLogging,
  rounds: Round[],
  share?: Share,
): Promise<void> {
  const recorder = new RoundRecorder(parts, share);
  await recorder.record(rounds).finally(() => recorder.stop());
}
