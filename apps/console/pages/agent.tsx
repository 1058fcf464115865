import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import {
  agentManifestQuerySchema,
  type AgentManifestQuery,
  agentUrlProblem,
  parseInput,
  withAgentSecret,
} from 'rollcall/client';
import { useClusterNow } from '../cluster-now.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Choice, Field } from '../parts/fields.tsx';
import type { Fields } from '../parts/form.tsx';
import { Loaded } from '../parts/page.tsx';
import { Secret } from '../parts/secret.tsx';
import { Age } from '../parts/times.tsx';
import { namesIn } from '../parts/typed.ts';
import { Status } from '../parts/values.tsx';
import { useSession } from '../session.ts';

export function AgentFields(): ReactNode {
  const { client } = useSession();
  const { data } = useQuery({
    queryKey: ['gateway'],
    queryFn: () => client.call('getGateway', {}),
  });
  const problem = data && agentUrlProblem(data.url);
  return (
    <>
      <Field
        label="Image: one of Rollcall that the cluster can pull"
        name="image"
        required
        placeholder="registry.example.com/rollcall:1.0"
      />
      <Field
        label="Rollcall's address, as the agent reaches it"
        name="url"
        required={!!problem}
        placeholder={problem ? 'https://rollcall.example.com' : data?.url}
      />
      <Field
        label="ClusterRoles for the gateway and syncs; empty for health checks only"
        name="clusterRoles"
        placeholder="view"
      />
    </>
  );
}

/** Call it before a token is issued, which would be lost if the manifest were then refused. */
export function manifestQueryIn(field: Fields): AgentManifestQuery {
  const clusterRoles = namesIn(field('clusterRoles'), /[\s,]/).join();
  const query = {
    image: field('image'),
    url: field('url') || undefined,
    clusterRoles: clusterRoles || undefined,
  };
  return parseInput(agentManifestQuerySchema, query, 'form');
}

/** The manifest with a token that was just issued. The token is kept while the rest is asked for. */
export function Manifest({
  name,
  query,
  token,
}: {
  name: string;
  query: AgentManifestQuery;
  token?: string;
}): ReactNode {
  const { client } = useSession();
  const objects = useQuery({
    queryKey: ['manifest', name, query],
    queryFn: () => client.call('getAgentManifest', { name, query }),
    staleTime: 'static',
    gcTime: 0,
  });
  return (
    <Loaded query={objects}>
      {(found) => {
        const text = token ? withAgentSecret(found, token) : found.manifest;
        return (
          <Secret label="Apply this in the cluster" value={text} rows={12}>
            It holds the agent's token.{' '}
            <a
              href={`data:application/yaml,${encodeURIComponent(text)}`}
              download="rollcall-agent.yaml"
            >
              Download it
            </a>
            , then run <code>kubectl apply -f rollcall-agent.yaml</code>.
          </Secret>
        );
      }}
    </Loaded>
  );
}

export function ForceJoinDialog({ name }: { name: string }): ReactNode {
  const { client } = useSession();
  return (
    <Dialog
      opener="Force join"
      title={`Let another cluster join as ${name}?`}
      verb="Force join"
      submit={() => client.call('registerCluster', { body: { name, agent: true, force: true } })}
    >
      <p>
        For one day, the next agent that connects is believed, even from a cluster that Rollcall
        knows by another name or has not seen. Do this if the cluster was rebuilt or is a clone.
      </p>
    </Dialog>
  );
}

export function AgentTokenDialog({ name }: { name: string }): ReactNode {
  const { client } = useSession();
  async function submit(field: Fields): Promise<ReactNode> {
    const query = manifestQueryIn(field);
    const body = { revoke: field('older') === 'revoke' };
    const { agentToken } = await client.call('createAgentToken', { name, body });
    return <Manifest {...{ name, query }} token={agentToken} />;
  }
  return (
    <Dialog
      opener="New agent token"
      title={`Give the agent of ${name} a new token`}
      verb="Create token"
      submit={submit}
    >
      <AgentFields />
      <Choice
        label="The older tokens end"
        name="older"
        options={[
          ['keep', 'When an agent connects with the new one'],
          ['revoke', 'Now, which closes their tunnels'],
        ]}
      />
    </Dialog>
  );
}

export function AgentState({ name }: { name: string }): ReactNode {
  const agent = useClusterNow(name)?.agent;
  if (!agent) return '–';
  const { connected, version, since } = agent;
  if (version === null) return <Status tone="unsure">Has not joined yet</Status>;
  return (
    <>
      <Status tone={connected ? 'good' : 'bad'}>{connected ? 'Connected' : 'Disconnected'}</Status>{' '}
      {since && <Age time={since} />}, version {version}
    </>
  );
}
