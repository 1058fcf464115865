import { fieldError } from '#contract';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { rewrittenLife } from '../clusters/expiry.ts';
import { requireCluster } from '../clusters/queries.ts';
import type { Writer } from '../store/write.ts';
import { decideCondition } from './conditions.ts';
import { judgeFreshness, type Lifetime, nextReview } from './freshness.ts';

const millis = (time: Date | string | null): number => (time ? new Date(time).getTime() : Infinity);

/** A hub rewrites a short-lived token before it ends, so only its last fifth is cause for a warning. */
function warningFor(cluster: ClusterState): number | undefined {
  const life = rewrittenLife(cluster);
  return life === undefined ? undefined : life / 5;
}

/** Brings CredentialFresh up to date, and sets when to look again. */
export async function reviewFreshness(writer: Writer, name: string): Promise<void> {
  const { tx, org, time } = writer;
  const cluster = await requireCluster(tx, org, name);
  const upkeep = await tx
    .selectFrom('cluster_upkeep')
    .selectAll()
    .where('uid', '=', cluster.uid)
    .executeTakeFirstOrThrow();
  if (cluster.renew && !upkeep.renew_at) {
    throw fieldError(
      'renew',
      'Renewal needs a service account token that expires, and no client certificate. ' +
        'Use `rollcall cluster add --service-account --renew`, or turn renewal off.',
    );
  }
  const life: Lifetime = {
    expires: Math.min(millis(cluster.credential.expires), millis(cluster.credentialExpires)),
    warningMs: warningFor(cluster),
    neverExpires: upkeep.never_expires,
    certificateExpires: millis(upkeep.server_expires),
    certificate: upkeep.expiring_certificate ?? { owner: 'server', kind: 'leaf', subject: '' },
    renewAt: cluster.renew ? millis(upkeep.renew_at) : Infinity,
    renewalFailures: upkeep.renewal_failures,
    renewalRefusals: upkeep.renewal_refusals,
    renewalError: upkeep.renewal_error,
  };
  await writer.append(decideCondition(cluster, judgeFreshness(life, +time), time));
  const due = nextReview(life, +time);
  await tx
    .updateTable('cluster_upkeep')
    .set({ credential_due: due === Infinity ? null : new Date(due) })
    .where('uid', '=', cluster.uid)
    .execute();
}
