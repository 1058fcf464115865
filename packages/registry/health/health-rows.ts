import { type ClusterSettings, RollcallError } from '#contract';
import { SHARD_COUNT } from '#runtime';
import type { CredentialDates } from '../connect/credential-dates.ts';
import type { Writer } from '../store/write.ts';
import { decideCondition } from './conditions.ts';
import { insertHeartbeats } from './heartbeats.ts';
import { optionalMs } from './probe-timing.ts';
import { readyVerdict, type RoundReason } from './readiness.ts';

type Probe = ClusterSettings['probe'];

const MAX_INTERVALS = 20;

/** Each interval in use costs every prober a schedule. One that the org already uses is always taken. */
async function checkInterval({ tx, org }: Writer, uid: string, { interval }: Probe): Promise<void> {
  const wanted = optionalMs(interval);
  if (wanted === null) return;
  const inOrg = tx.selectFrom('cluster_health').select('interval_ms').where('org', '=', org);
  if (await inOrg.where('interval_ms', '=', wanted).limit(1).executeTakeFirst()) return;
  const others = await inOrg
    .distinct()
    .where('interval_ms', 'is not', null)
    .where('uid', '<>', uid)
    .limit(MAX_INTERVALS)
    .execute();
  if (others.length < MAX_INTERVALS) return;
  throw new RollcallError(
    'conflict',
    `An org may use ${MAX_INTERVALS} different probe intervals. ` +
      `Pick one that is in use: ${others.map((row) => `${row.interval_ms}ms`).join(', ')}.`,
  );
}

const timingColumns = ({ interval, timeout }: Probe, now: Date) => ({
  interval_ms: optionalMs(interval),
  timeout_ms: optionalMs(timeout),
  probe_since: now,
});

/** What the credential task must know of a credential without opening it. */
function credentialColumns({ neverExpires, renewAt }: CredentialDates) {
  return {
    never_expires: neverExpires,
    renew_at: renewAt,
    renewal_failures: 0,
    renewal_refusals: 0,
    renewal_error: '',
  };
}

/** Creates the rows that probe results update, and takes Ready from the registration's round. */
export async function startHealth(
  writer: Writer,
  cluster: { name: string; uid: string; probe: Probe },
  dates: CredentialDates,
  round: { reason: RoundReason; message: string; latencyMs: number },
): Promise<void> {
  const { tx, org, time } = writer;
  const { uid } = cluster;
  await checkInterval(writer, uid, cluster.probe);
  const verdict = readyVerdict(round.reason, round.message);
  await writer.append(decideCondition({ ...cluster, conditions: [] }, verdict, time));
  const target = await tx
    .insertInto('cluster_health')
    .values({
      uid,
      org,
      shard: Number.parseInt(uid.slice(0, 8), 16) % SHARD_COUNT,
      generation: 1,
      ...timingColumns(cluster.probe, time),
      last_heartbeat: time,
      round: new Date(0),
      reason: round.reason,
      checked_at: time,
    })
    .returning(['id', 'shard'])
    .executeTakeFirstOrThrow();
  await tx
    .insertInto('cluster_upkeep')
    .values({ uid, inventory_due: time, checks_due: time, ...credentialColumns(dates) })
    .execute();
  await insertHeartbeats([
    [{ target, reason: round.reason, started: +time - round.latencyMs, ended: +time }],
  ]).execute(tx);
}

/** From here on, results of the old credential are ignored, and its streak is forgotten. */
export async function resetForNewCredential(
  { tx }: Writer,
  uid: string,
  generation: number,
  dates: CredentialDates,
): Promise<void> {
  await tx
    .updateTable('cluster_health')
    .set({ generation, streak_key: '', streak: 0 })
    .where('uid', '=', uid)
    .execute();
  await tx
    .updateTable('cluster_upkeep')
    .set(credentialColumns(dates))
    .where('uid', '=', uid)
    .execute();
}

export async function setProbeTiming(writer: Writer, uid: string, probe: Probe): Promise<void> {
  const { tx, time } = writer;
  await checkInterval(writer, uid, probe);
  await tx
    .updateTable('cluster_health')
    .set(timingColumns(probe, time))
    .where('uid', '=', uid)
    .execute();
}
