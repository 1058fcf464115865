import type { Connection } from '#kube';
import { followCredential } from '../health/health-rows.ts';
import { type SealedSecret, storeSecret } from '../secrets/vault.ts';
import type { Writer } from '../write.ts';
import type { ClusterState } from './cluster-state.ts';
import { publicFacts } from './credential.ts';
import type { CredentialDates } from './credential-dates.ts';
import { decideRotation } from './decide.ts';

export async function rotateCredential(
  writer: Writer,
  cluster: ClusterState,
  connection: Connection,
  dates: CredentialDates,
  secret: SealedSecret,
): Promise<void> {
  const facts = publicFacts(connection, dates, secret.generation, writer.time);
  await writer.append(decideRotation(cluster, facts));
  await storeSecret(writer.tx, secret);
  await followCredential(writer, cluster.uid, secret.generation, dates);
}
