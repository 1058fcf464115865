import { type Connection, credentialValidity, type Failure, requestToken } from '#kube';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { decideUpdate, settingsOf } from '../clusters/decide.ts';
import type { Connector } from '../connect/connector.ts';
import { type CredentialDates, credentialDates } from '../connect/credential-dates.ts';
import { type Credential, openCredential } from '../connect/credential.ts';
import { withClientFor } from '../connect/with-client.ts';
import { probeTiming } from '../health/probe-timing.ts';
import { reviewFreshness } from '../health/review-freshness.ts';
import { type Task, writeIfUnchanged } from '../health/tasks.ts';
import { type SealedSecret, sealSecret } from '../secrets/vault.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import { rotateCredential } from './rotate-credential.ts';

type Renewal =
  | { connection: Connection; dates: CredentialDates; secret: SealedSecret }
  /** `refused` marks a failure that waiting will not cure. */
  | { problem: string; refused?: boolean };

const REFUSING_STATUSES = [400, 404, 405, 422];

function failed(
  what: string,
  { reason, message, status = 0 }: Failure & { status?: number },
): Renewal {
  const denied = reason === 'Unauthorized' || reason === 'Forbidden';
  return {
    problem: `${what} failed: ${message}`,
    refused: denied || REFUSING_STATUSES.includes(status),
  };
}

/** Gets a new token with the old one, and proves it before it is trusted. */
async function renew(
  parts: Pick<Store, 'clock'> & Connector & WithSettings,
  cluster: ClusterState,
): Promise<Renewal> {
  const opened = await openCredential(parts, cluster);
  if ('problem' in opened) return opened;
  const { timeoutMs } = probeTiming(parts.settings, cluster.probe);
  const old = opened.value;

  const issued = await withClientFor(parts, cluster.org, old.connection, (client) =>
    requestToken(client, {}, timeoutMs),
  );
  if (issued.reason !== 'Healthy') return failed('TokenRequest', issued);
  const connection = { ...old.connection, token: issued.token };
  const now = parts.clock.now();
  // The token was issued a moment ago, so its own date shows the cluster's clock.
  const dates = credentialDates(connection, now, +(credentialValidity(connection).issued ?? now));
  if (!dates.renewAt)
    return { problem: 'The new token cannot be renewed in its turn.', refused: true };
  const proof = await withClientFor(parts, cluster.org, connection, (client) =>
    client.authenticate(timeoutMs),
  );
  if (proof.reason !== 'Healthy') return failed('The new token', proof);

  const binding = { ...cluster, generation: cluster.credential.generation + 1 };
  const credential: Credential = { ...old, connection };
  return { connection, dates, secret: sealSecret(parts, binding, credential) };
}

/** Renews the token if that is due, then reviews CredentialFresh. A newer rotation always wins. */
export async function maintainCredential(
  parts: Store & Connector & WithSettings,
  task: Task,
): Promise<void> {
  const { cluster, renewAt } = task;
  const due = cluster.renew && renewAt !== null && renewAt.getTime() <= parts.clock.now();
  const renewal = due ? await renew(parts, cluster) : undefined;
  await writeIfUnchanged(parts, task, async (writer, current) => {
    if (renewal && 'secret' in renewal) {
      await rotateCredential(writer, current, renewal.connection, renewal.dates, renewal.secret);
      await writer.append(
        decideUpdate(current, { ...settingsOf(current), credentialExpires: null }),
      );
    } else if (renewal) {
      await writer.tx
        .updateTable('cluster_upkeep')
        .set((eb) => ({
          renewal_failures: eb('renewal_failures', '+', 1),
          renewal_refusals: eb('renewal_refusals', '+', renewal.refused ? 1 : 0),
          renewal_error: renewal.problem,
        }))
        .where('uid', '=', cluster.uid)
        .execute();
    }
    await reviewFreshness(writer, cluster.name);
  });
}
