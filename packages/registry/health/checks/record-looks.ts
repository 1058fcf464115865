import { sql } from 'kysely';
import { conditionOf } from '#contract';
import type { ClusterState } from '../../clusters/cluster-state.ts';
import { loadClusters } from '../../clusters/projection.ts';
import { chunks } from '../../collections.ts';
import { OrgWorker } from '../../store/org-worker.ts';
import type { Store, WithLogging, WithSettings } from '../../store/parts.ts';
import type { Db } from '../../store/tables.ts';
import { system, write, type Writer } from '../../store/write.ts';
import type { Claim } from './claim.ts';
import { decideChecks, type Decision, type Look } from './decide.ts';

const BATCH = 500;

interface ClaimedLook {
  claim: Claim;
  look: Look;
}

/** What to store of a look, beside its events. */
export interface LookRow {
  uid: string;
  progress: Decision['progress'];
  checked_at: Date;
  due: Date;
}

/** The jitter spreads clusters that were registered together, and never lengthens the interval. */
export function rowOf(
  { settings }: WithSettings,
  uid: string,
  look: Look,
  decision: Decision,
): LookRow {
  const regular = look.started + settings.checkInterval * (0.9 + 0.08 * Math.random());
  const due = new Date(Math.min(regular, decision.lookAgainAt));
  return { uid, progress: decision.progress, checked_at: new Date(look.ended), due };
}

const asTable = (rows: (LookRow & { claim?: Date })[]) => sql`
  json_to_recordset(${JSON.stringify(rows)}::text::json)
    as look (uid uuid, progress json, checked_at timestamptz, due timestamptz, claim timestamptz)`;

/** Ends a statement that has the rows of looks as `seen`. It returns their uids. */
const updateRows = sql`
  checked as (
    update cluster_health as health set checked_at = seen.checked_at, checks_stale = false
    from seen where health.uid = seen.uid
  )
  update cluster_upkeep as upkeep set checks_due = seen.due, check_progress = seen.progress
  from seen where upkeep.uid = seen.uid returning upkeep.uid`;

/** As everywhere, a cluster's health row is locked before its upkeep row. */
export async function storeLooks({ tx }: Writer, rows: LookRow[]): Promise<void> {
  await sql`
    with seen as (
      select look.* from ${asTable(rows)} join cluster_health using (uid)
      for no key update of cluster_health
    ), ${updateRows}`.execute(tx);
}

/** Stores looks that found no news, and returns the uids of those stored. It waits for no lock. */
async function storeSteady(db: Db, rows: (LookRow & { claim: Date })[]): Promise<Set<string>> {
  const stored = await sql<{ uid: string }>`
    with seen as (
      select look.* from ${asTable(rows)} join cluster_health using (uid) join cluster_upkeep using (uid)
      where checks_due = claim and not checks_stale
      for no key update of cluster_health, cluster_upkeep skip locked
    ), ${updateRows}`.execute(db);
  return new Set(stored.rows.map(({ uid }) => uid));
}

const isReady = (cluster: ClusterState): boolean =>
  conditionOf(cluster, 'Ready')?.status === 'True';

async function recordNews(
  parts: WithSettings,
  writer: Writer,
  looks: ClaimedLook[],
): Promise<void> {
  const clusters = looks.map(({ claim }) => claim.cluster);
  const fleet = await loadClusters(
    writer.tx,
    writer.org,
    clusters.map(({ name }) => name),
  );
  const { rows } = await sql<{ uid: string; checks_due: Date }>`
    select uid, checks_due from cluster_upkeep
    where uid = any(${clusters.map(({ uid }) => uid)}::uuid[])`.execute(writer.tx);
  const due = new Map(rows.map((row) => [row.uid, row.checks_due.getTime()]));
  const decided = looks.flatMap(({ claim, look }) => {
    const cluster = fleet.get(claim.cluster.name);
    if (!cluster || !isReady(cluster) || due.get(claim.cluster.uid) !== +claim.until) return [];
    const decision = decideChecks(cluster, claim.progress, look, parts.settings.checkConfirmAfter);
    return { drafts: decision.drafts, row: rowOf(parts, cluster.uid, look, decision) };
  });
  await writer.append(decided.flatMap(({ drafts }) => drafts));
  await storeLooks(
    writer,
    decided.map(({ row }) => row),
  );
}

/**
 * Records looks: those with no news, which is nearly all, together at each flush, and the others at
 * once under their org's log. A look that is lost comes due again when its claim ends.
 */
export class LookRecorder {
  readonly #parts: Store & WithSettings;
  readonly #worker: OrgWorker;
  readonly #news = new Map<string, ClaimedLook[]>();
  readonly #steady: (ClaimedLook & { row: LookRow })[] = [];

  constructor(parts: Store & WithSettings & WithLogging) {
    this.#parts = parts;
    this.#worker = new OrgWorker(parts, 'record checks', (org) => this.#recordNews(org));
  }

  add(claim: Claim, look: Look): void {
    const { cluster, progress } = claim;
    const decision = decideChecks(cluster, progress, look, this.#parts.settings.checkConfirmAfter);
    if (decision.drafts.length > 0) this.#defer({ claim, look });
    else this.#steady.push({ claim, look, row: rowOf(this.#parts, cluster.uid, look, decision) });
  }

  async flush(): Promise<void> {
    const steady = this.#steady.splice(0);
    if (steady.length === 0) return;
    const rows = steady.map(({ row, claim }) => ({ ...row, claim: claim.until }));
    const stored = await storeSteady(this.#parts.db, rows);
    for (const one of steady) if (!stored.has(one.row.uid)) this.#defer(one);
  }

  stop(): Promise<void> {
    return this.flush().finally(() => this.#worker.stop());
  }

  #defer(look: ClaimedLook): void {
    const { org } = look.claim.cluster;
    const waiting = this.#news.get(org) ?? [];
    this.#news.set(org, waiting);
    if (waiting.push(look) === 1) this.#worker.wake(org);
  }

  async #recordNews(org: string): Promise<void> {
    const looks = this.#news.get(org) ?? [];
    this.#news.delete(org);
    for (const batch of chunks(looks, BATCH)) {
      await write(this.#parts, system(org, 'prober'), (writer) =>
        recordNews(this.#parts, writer, batch),
      );
    }
  }
}
