import { inventorySchema, RollcallError } from '#contract';
import type { AgentHello } from '#tunnel';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { decideInventory, findDuplicate } from '../clusters/decide.ts';
import { loadByIdentity, loadCluster } from '../clusters/projection.ts';
import type { Store } from '../store/parts.ts';
import { system, write, type Writer } from '../store/write.ts';
import { type AgentCaller, invalidAgentToken, revokeAgentTokens } from './tokens.ts';

export const MAX_TUNNELS_PER_CLUSTER = 8;

export const tooManyTunnels = (name: string): RollcallError =>
  new RollcallError(
    'conflict',
    `${name} has ${MAX_TUNNELS_PER_CLUSTER} agents connected already. Run fewer; two are enough.`,
  );

function checkSameCluster(
  { name, identity: known }: { name: string; identity: string | null },
  identity: string | null,
): void {
  if (known === null || known === identity) return;
  throw new RollcallError(
    'different_cluster',
    identity === null
      ? `The agent may not read the namespace kube-system, so it cannot show that it is in ${name}. Apply its manifest again.`
      : `The agent is in another cluster than ${name}: kube-system has another UID. ` +
          'If the cluster was rebuilt, add it again with force.',
  );
}

async function checkNoDuplicate(
  { tx, org }: Writer,
  cluster: ClusterState,
  identity: string | null,
): Promise<void> {
  if (identity === null || identity === cluster.identity) return;
  const duplicate = findDuplicate(cluster.namespaces, await loadByIdentity(tx, org, identity));
  if (!duplicate) return;
  throw new RollcallError(
    'duplicate_cluster',
    `The agent of ${cluster.name} is in a cluster that is already registered as ${duplicate.name}. ` +
      `Apply the manifest in the right cluster. If this is a clone, add ${cluster.name} again with force.`,
  );
}

/** Records what is new about an agent: that it has joined, its cluster's identity, or its token. */
async function recordJoin(
  writer: Writer,
  { name, uid, generation }: AgentCaller,
  { version, identity }: AgentHello,
): Promise<void> {
  const { tx, org } = writer;
  const cluster = await loadCluster(tx, org, name);
  const agent = await tx
    .selectFrom('agents')
    .innerJoin('agent_tokens', 'agent_tokens.uid', 'agents.uid')
    .select('forced')
    .where('agents.uid', '=', uid)
    .where('generation', '=', generation)
    .executeTakeFirst();
  if (cluster?.uid !== uid || !agent) throw invalidAgentToken();
  const forced = agent.forced && identity === undefined;
  await tx.updateTable('agents').set({ version, forced }).where('uid', '=', uid).execute();
  if (identity === undefined) return;

  if (!agent.forced) {
    checkSameCluster(cluster, identity);
    await checkNoDuplicate(writer, cluster, identity);
  }
  await revokeAgentTokens(tx, uid, generation);
  if (identity === cluster.identity) return;
  await writer.append(decideInventory(cluster, { ...inventorySchema.parse(cluster), identity }));
  // Agents that were let in under the old identity must show theirs again.
  await tx.deleteFrom('agent_tunnels').where('uid', '=', uid).execute();
}

/**
 * Throws unless the agent may have a tunnel. One that returns as it was takes no lock and appends
 * no event, so a whole fleet can return at once.
 */
export async function admitAgent(
  parts: Store,
  caller: AgentCaller,
  hello: AgentHello,
): Promise<void> {
  const { identity } = hello;
  if (caller.tunnels >= MAX_TUNNELS_PER_CLUSTER) throw tooManyTunnels(caller.name);
  if (identity !== undefined && !caller.forced) checkSameCluster(caller, identity);
  const hasNews =
    identity !== undefined &&
    (identity !== caller.identity || caller.forced || caller.hasOlderTokens);
  if (caller.joined && !hasNews) return;
  await write(parts, system(caller.org, 'agent'), (writer) => recordJoin(writer, caller, hello));
}
