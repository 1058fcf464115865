import type { Connection } from '#kube';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { decideRotation } from '../clusters/decide.ts';
import type { CredentialDates } from '../connect/credential-dates.ts';
import { publicFacts } from '../connect/credential.ts';
import { resetForNewCredential } from '../health/health-rows.ts';
import { type SealedSecret, storeSecret } from '../secrets/vault.ts';
import type { Writer } from '../store/write.ts';

export async function rotateCredential(
  writer: Writer,
  cluster: ClusterState,
  connection: Connection,
  dates: CredentialDates,
  secret: SealedSecret,
  revoked?: true,
): Promise<void> {
  const facts = publicFacts(connection, dates, secret.generation, writer.time);
  await writer.append(decideRotation(cluster, facts, revoked));
  await storeSecret(writer.tx, secret);
  await resetForNewCredential(writer, cluster.uid, secret.generation, dates);
}
