import { agentConnection } from '#kube';
import { checkScope } from '../access/confine.ts';
import type { Principal } from '../access/principal.ts';
import { checkHasAgent } from '../agents/manifest.ts';
import { issueAgentToken, revokeAgentTokens } from '../agents/tokens.ts';
import { requireCluster } from '../clusters/queries.ts';
import { credentialDates } from '../connect/credential-dates.ts';
import { type Credential, fingerprint } from '../connect/credential.ts';
import { sealSecret, type Vault } from '../secrets/vault.ts';
import type { Store } from '../store/parts.ts';
import { write } from '../store/write.ts';
import { checkJoiningBridges } from './bridge-escalation.ts';
import { rotateCredential } from './rotate-credential.ts';

/**
 * Issues a new token for a cluster's agents. Its holder can stand in for the cluster and receive what
 * is synced to it, so the rules are those for changing a cluster's server.
 */
export async function rotateAgentToken(
  parts: Store & Vault,
  principal: Principal,
  name: string,
  { revoke = false } = {},
): Promise<string> {
  const { org } = principal;
  // Sealing comes before the lock, so a race is settled by sealing again.
  for (;;) {
    const { uid, credential } = await requireCluster(parts.db, org, name);
    const generation = credential.generation + 1;
    const connection = agentConnection(uid);
    const sealed: Credential = { connection, origin: fingerprint(connection) };
    const secret = sealSecret(parts, { org, uid, generation }, sealed);
    const token = await write(parts, principal, async (writer) => {
      const { tx, time } = writer;
      const cluster = await requireCluster(tx, org, name);
      if (cluster.uid !== uid || cluster.credential.generation !== credential.generation) return;
      checkScope(principal, cluster);
      checkHasAgent(cluster);
      await checkJoiningBridges(writer, principal, cluster);
      const dates = credentialDates(connection, +time, +time);
      await rotateCredential(writer, cluster, connection, dates, secret, revoke || undefined);
      if (revoke) await revokeAgentTokens(tx, [{ uid, generation }]);
      return issueAgentToken(tx, uid, generation);
    });
    if (token) return token;
  }
}
