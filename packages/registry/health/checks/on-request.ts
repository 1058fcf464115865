// The look that comes with a registration or a refresh.
import type { CheckedCluster } from '#checks';
import type { ClusterClient } from '#kube';
import type { ClusterState } from '../../clusters/cluster-state.ts';
import { requireCluster } from '../../clusters/queries.ts';
import type { Store, WithSettings } from '../../store/parts.ts';
import type { Db } from '../../store/tables.ts';
import type { Writer } from '../../store/write.ts';
import { failureToError } from '../../connect/failure-error.ts';
import { decideCoverage } from './coverage.ts';
import { decideChecks, decideVerdict, type Look, type ProgressByType } from './decide.ts';
import { listChecks } from './definitions.ts';
import { checksOf, ON_DEMAND_MS, takeLook, type WithChecks } from './look.ts';
import { rowOf, storeLooks } from './record-looks.ts';

/** A cluster that may not be registered yet. */
export type RequestedCluster = CheckedCluster & { org: string; uid?: string };

/** A caller may just have granted a right, so no check is paused. */
async function readProgress(db: Db, uid: string | undefined): Promise<ProgressByType> {
  if (uid === undefined) return {};
  const row = await db
    .selectFrom('cluster_upkeep')
    .select('check_progress')
    .where('uid', '=', uid)
    .executeTakeFirst();
  const entries = Object.entries(row?.check_progress ?? {});
  return Object.fromEntries(
    entries.map(([type, one]) => [type, { ...one, pausedUntil: undefined }]),
  );
}

/** A dry run looks at the nodes alone, so that planning fills no audit log with denials. */
export async function lookNow(
  parts: Pick<Store, 'db' | 'clock'> & WithChecks,
  client: ClusterClient,
  cluster: RequestedCluster,
  { dryRun = false } = {},
): Promise<Look> {
  const all = checksOf(parts, cluster, await listChecks(parts.db, cluster.org));
  const outcome = await takeLook(parts, client, {
    cluster,
    checks: dryRun ? all.filter(({ type }) => type === 'NodesReady') : all,
    progress: await readProgress(parts.db, cluster.uid),
    withinMs: ON_DEMAND_MS,
  });
  if (outcome.reason !== 'Healthy') throw failureToError(outcome);
  return outcome.look;
}

/** Callers rely on the reply to hold NodesReady as it is now, so that waits for no second look. */
async function recordNodes(
  writer: Writer,
  cluster: ClusterState,
  { results, ended }: Look,
): Promise<void> {
  const verdict = results.find(({ type }) => type === 'NodesReady')?.finding?.verdict;
  if (!verdict || verdict.reason === 'CheckError') return;
  await writer.append(decideVerdict(cluster, 'NodesReady', verdict, ended));
}

/** Records a look of `lookNow`, but not its results for checks that have changed since. */
export async function recordLookNow(
  parts: WithSettings & WithChecks,
  writer: Writer,
  name: string,
  taken: Look,
): Promise<void> {
  const { tx, org, time } = writer;
  const defined = await listChecks(tx, org);
  const before = await requireCluster(tx, org, name);
  const checks = checksOf(parts, before, defined);
  const results = taken.results.filter(({ type, revision }) =>
    checks.some((check) => check.type === type && check.revision === revision),
  );
  const look = { ...taken, ended: +time, results };
  await recordNodes(writer, before, look);
  const cluster = await requireCluster(tx, org, name);
  const progress = await readProgress(tx, cluster.uid);
  const decision = decideChecks(cluster, progress, look, parts.settings.checkConfirmAfter);
  await writer.append([...decision.drafts, ...decideCoverage(cluster, defined, time)]);
  await storeLooks(writer, [rowOf(parts, cluster.uid, look, decision)]);
}
