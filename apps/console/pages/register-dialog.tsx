import { use, useEffect, useState, type ReactNode } from 'react';
import { nameFromContext, withAgentSecret } from 'rollcall/client';
import { FleetContext } from '../live-fleet.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Choice, Field, type Fields } from '../parts/fields.tsx';
import { href } from '../route.ts';
import { useSession } from '../session.ts';
import { AgentFields, manifestQueryIn, showManifest } from './agent.tsx';
import { onlyContext, readFile, readKubeconfig, type Kubeconfig } from './kubeconfig.ts';
import { LabelsField, parseLabels } from './labels-dialog.tsx';

function KubeconfigFields({ asksName }: { asksName: boolean }): ReactNode {
  const [text, setText] = useState('');
  const [parsed, setParsed] = useState<Kubeconfig>();
  const [chosen, setChosen] = useState<string>();
  const [name, setName] = useState<string>();
  useEffect(() => void readKubeconfig(text).then(setParsed), [text]);
  const contexts = parsed?.contexts.map((context) => context.name) ?? [];
  const context =
    [chosen, parsed?.['current-context'], contexts[0]].find(
      (one) => one && contexts.includes(one),
    ) ?? '';
  const take = (files: FileList | null): void =>
    void (files?.[0] && readFile(files[0]).then(setText));
  return (
    <>
      <label>
        Kubeconfig
        <textarea
          name="kubeconfig"
          rows={8}
          required
          autoComplete="off"
          spellCheck={false}
          placeholder={
            'Paste it, or drop the file here.\n\nkubectl config view --raw --flatten --minify'
          }
          value={text}
          onChange={({ target }) => setText(target.value)}
          onDragOver={(event) => event.preventDefault()}
          onDrop={(event) => {
            if (event.dataTransfer.files.length > 0) event.preventDefault();
            take(event.dataTransfer.files);
          }}
        />
      </label>
      <Field label="Or choose a file" type="file" onChange={({ target }) => take(target.files)} />
      {parsed && (
        <Choice
          label="Context"
          name="context"
          options={contexts}
          value={context}
          onChange={({ target }) => setChosen(target.value)}
        />
      )}
      {asksName && (
        <Field
          label="Name"
          name="name"
          required
          value={name ?? nameFromContext(context) ?? ''}
          onChange={({ target }) => setName(target.value)}
        />
      )}
    </>
  );
}

function NewClusterFields(): ReactNode {
  const [way, setWay] = useState('kubeconfig');
  return (
    <>
      <Choice
        label="Connection"
        name="way"
        value={way}
        onChange={({ target }) => setWay(target.value)}
        options={[
          ['kubeconfig', 'Rollcall dials the cluster'],
          ['agent', 'An agent in the cluster dials Rollcall'],
        ]}
      />
      {way === 'agent' ? (
        <>
          <Field label="Name" name="name" required />
          <AgentFields />
        </>
      ) : (
        <KubeconfigFields asksName />
      )}
    </>
  );
}

/** Adds a cluster or, given a name, rotates its credential. */
export function RegisterDialog({ rotates }: { rotates?: string }): ReactNode {
  const { client } = useSession();
  const { clusters } = use(FleetContext);
  async function addWithAgent(name: string, field: Fields): Promise<string> {
    const query = manifestQueryIn(field);
    const body = { name, agent: true, labels: parseLabels(field('labels')) } as const;
    const { agentToken } = await client.call('registerCluster', { body });
    const objects = await client.call('getAgentManifest', { name, query });
    return agentToken ? withAgentSecret(objects, agentToken) : objects.manifest;
  }
  async function submit(field: Fields): Promise<string | void> {
    const name = rotates ?? field('name');
    if (!rotates && clusters?.some((cluster) => cluster.name === name)) {
      throw new Error(
        `${name} is registered already. Pick another name, or rotate its credential on its page.`,
      );
    }
    if (field('way') === 'agent') return addWithAgent(name, field);
    const parsed = await readKubeconfig(field('kubeconfig'));
    const context = field('context') || undefined;
    const kubeconfig = parsed && context ? onlyContext(parsed, context) : field('kubeconfig');
    const labels = rotates ? undefined : parseLabels(field('labels'));
    await client.call('registerCluster', { body: { name, kubeconfig, context, labels } });
    location.hash = href(`/clusters/${name}`);
  }
  return rotates ? (
    <Dialog
      opener="Rotate credential"
      title={`Rotate the credential of ${rotates}`}
      verb="Rotate"
      submit={submit}
    >
      <KubeconfigFields asksName={false} />
    </Dialog>
  ) : (
    <Dialog
      opener="Add cluster"
      look="primary"
      title="Add a cluster"
      verb="Register"
      submit={submit}
      showSecret={showManifest}
    >
      <NewClusterFields />
      <LabelsField labels={{}} />
    </Dialog>
  );
}
