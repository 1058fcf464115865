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
import { Choice, Field, type Fields } from '../parts/fields.tsx';
import { Age, Status } from '../parts/values.tsx';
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
  const clusterRoles = field('clusterRoles')
    .split(/[\s,]+/)
    .filter(Boolean)
    .join();
  const query = {
    image: field('image'),
    url: field('url') || undefined,
    clusterRoles: clusterRoles || undefined,
  };
  return parseInput(agentManifestQuerySchema, query, 'form');
}

export const showManifest = (manifest: string): ReactNode => (
  <>
    <label>
      Apply this in the cluster. It holds the agent's token, which is shown only once.
      <textarea
        rows={12}
        value={manifest}
        readOnly
        autoFocus
        onFocus={({ target }) => target.select()}
      />
    </label>
    <p>
      <a
        href={`data:application/yaml,${encodeURIComponent(manifest)}`}
        download="rollcall-agent.yaml"
      >
        Download it
      </a>
      , then run <code>kubectl apply -f rollcall-agent.yaml</code>.
    </p>
  </>
);

export function AgentTokenDialog({ name }: { name: string }): ReactNode {
  const { client } = useSession();
  async function submit(field: Fields): Promise<string> {
    const query = manifestQueryIn(field);
    const body = { revoke: field('older') === 'revoke' };
    const { agentToken } = await client.call('createAgentToken', { name, body });
    return withAgentSecret(await client.call('getAgentManifest', { name, query }), agentToken);
  }
  return (
    <Dialog
      opener="New agent token"
      title={`Give the agent of ${name} a new token`}
      verb="Create token"
      submit={submit}
      showSecret={showManifest}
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
