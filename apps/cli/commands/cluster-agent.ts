import type { Command } from 'commander';
import { agentUrlProblem, type RollcallClient, withAgentSecret } from '#client';
import { agentManifestQuerySchema, parseInput, type Registration } from '#contract';
import { type Output, print, printNote, show } from '#terminal';
import { connect } from '../connect.ts';
import { findCluster } from '../find-cluster.ts';
import { examples, outputOption } from './options.ts';

export interface AgentFlags extends Output {
  image?: string;
  agentUrl?: string;
  accountNamespace?: string;
  clusterRole?: string[];
  rotate?: boolean;
}

/** Checked before anything is registered, because the token is shown only once. */
function manifestQuery({ image, agentUrl, accountNamespace, clusterRole }: AgentFlags) {
  if (image === undefined) {
    throw new Error('--agent needs --image: an image of Rollcall that the cluster can pull.');
  }
  const { shape } = agentManifestQuerySchema;
  return {
    image: parseInput(shape.image, image.trim(), '--image'),
    url: parseInput(shape.url, agentUrl?.trim(), '--agent-url'),
    namespace: accountNamespace,
    clusterRoles: parseInput(shape.clusterRoles, clusterRole?.join(), '--cluster-role'),
  };
}

async function rotateIfRegistered(
  client: RollcallClient,
  name: string,
): Promise<string | undefined> {
  if (!(await findCluster(client, name))?.agent) return undefined;
  return (await client.call('createAgentToken', { name, body: {} })).agentToken;
}

/** Registers a cluster that has an agent, and prints the manifest to apply there. */
export async function addWithAgent(registration: Registration, flags: AgentFlags): Promise<void> {
  const { name } = registration;
  const query = manifestQuery(flags);
  const client = await connect();
  const problem = agentUrlProblem(query.url ?? (await client.call('getGateway', {})).url);
  // The step that needs more rights comes first, so that a refusal changes nothing.
  const rotated = flags.rotate ? await rotateIfRegistered(client, name) : undefined;
  const cluster = await client.call('registerCluster', { body: { ...registration, agent: true } });
  const isNew = cluster.agentToken !== undefined;
  const agentToken = cluster.agentToken ?? rotated;
  const objects = await client.call('getAgentManifest', { name, query });
  const manifest = agentToken ? withAgentSecret(objects, agentToken) : objects.manifest;

  show(flags, { ...cluster, agentToken, manifest }, () =>
    manifest.trimEnd().split('\n').forEach(print),
  );
  const done = isNew ? `Registered ${name}.` : `${name} was registered already.`;
  printNote(
    agentToken
      ? `${done} Apply this manifest in that cluster. Its Secret holds the token, which is shown only this once.`
      : `${done} It keeps its token, so this manifest has no Secret. For a new token, add --rotate.`,
  );
  if (problem)
    printNote(`Warning: ${problem} Pass --agent-url, or set ROLLCALL_PUBLIC_URL on the server.`);
}

export function addAgentTokenCommand(cluster: Command): void {
  cluster
    .command('agent-token')
    .description("print a new token for a cluster's agents")
    .argument('<name>')
    .option('--revoke', 'end the older tokens now, and not when an agent connects with the new one')
    .addOption(outputOption())
    .addHelpText('after', examples('cluster agent-token edge', 'cluster agent-token edge --revoke'))
    .action(async (name: string, { revoke, ...flags }: Output & { revoke?: boolean }) => {
      const reply = await (await connect()).call('createAgentToken', { name, body: { revoke } });
      show(flags, reply, () => print(reply.agentToken));
      printNote(
        revoke
          ? 'It is shown only this once. The older tokens have ended, and their tunnels close.'
          : 'It is shown only this once. The older tokens work until an agent connects with this one.',
      );
    });
}
