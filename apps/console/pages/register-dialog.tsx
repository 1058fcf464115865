import { use, useEffect, useState, type ReactNode } from 'react';
import { nameFromContext, type RequestOf } from 'rollcall/client';
import { FleetContext } from '../live-fleet.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Check, Choice, Field, Folded, Lines } from '../parts/fields.tsx';
import type { Fields } from '../parts/form.tsx';
import { endIn, namesIn, pairsIn } from '../parts/typed.ts';
import { href } from '../route.ts';
import { useSession } from '../session.ts';
import { AgentFields, Manifest, manifestQueryIn } from './agent.tsx';
import { onlyContext, readFile, readKubeconfig, type Kubeconfig } from './kubeconfig.ts';
import { LabelsField } from './labels-dialog.tsx';
import { ExpiryField } from './settings-dialog.tsx';

type Way = 'kubeconfig' | 'agent';

/** The API would take a known name as a rotation, so the form refuses it. */
function NameField({ suggested = '' }: { suggested?: string }): ReactNode {
  const { clusters } = use(FleetContext);
  const [typed, setTyped] = useState<string>();
  const name = typed ?? suggested;
  const isTaken = clusters?.some((cluster) => cluster.name === name.trim());
  return (
    <Field
      label="Name"
      name="name"
      required
      value={name}
      onChange={({ target }) => setTyped(target.value)}
      problem={
        isTaken
          ? `${name} is registered already. Pick another name, or give it a new credential on its page.`
          : undefined
      }
    />
  );
}

function KubeconfigFields({ asksName }: { asksName?: true }): ReactNode {
  const [text, setText] = useState('');
  const [parsed, setParsed] = useState<Kubeconfig>();
  const [chosen, setChosen] = useState<string>();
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
      <Lines
        label="Kubeconfig"
        name="kubeconfig"
        rows={8}
        required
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
      {asksName && <NameField suggested={nameFromContext(context)} />}
    </>
  );
}

const ForceField = (): ReactNode => (
  <Check label="Force: it was rebuilt, or is a clone of a registered cluster" name="force" />
);

function NewClusterFields(props: { way: Way }): ReactNode {
  const [way, setWay] = useState<string>(props.way);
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
          <NameField />
          <AgentFields />
        </>
      ) : (
        <KubeconfigFields asksName />
      )}
      <LabelsField />
      <Folded summary="More options">
        <Field label="Namespaces" name="namespaces" placeholder="All" />
        {way !== 'agent' && <ExpiryField />}
        <ForceField />
      </Folded>
    </>
  );
}

const forceIn = (field: Fields): true | undefined => (field('force') ? true : undefined);

async function credentialIn(field: Fields): Promise<Partial<RequestOf<'registerCluster'>['body']>> {
  const parsed = await readKubeconfig(field('kubeconfig'));
  const context = field('context') || undefined;
  const kubeconfig = parsed && context ? onlyContext(parsed, context) : field('kubeconfig');
  return {
    kubeconfig,
    context,
    credentialExpires: endIn(field, 'credentialExpires'),
    force: forceIn(field),
  };
}

export function RegisterDialog({
  opener,
  way = 'kubeconfig',
}: {
  opener?: string;
  way?: Way;
}): ReactNode {
  const { client } = useSession();
  async function submit(field: Fields): Promise<ReactNode> {
    const name = field('name');
    const settings = {
      name,
      labels: pairsIn(field('labels')),
      namespaces: namesIn(field('namespaces'), /[\s,]/),
    };
    if (field('way') === 'agent') {
      const query = manifestQueryIn(field);
      const body = { ...settings, agent: true, force: forceIn(field) } as const;
      const { agentToken } = await client.call('registerCluster', { body });
      return <Manifest {...{ name, query }} token={agentToken} />;
    }
    await client.call('registerCluster', { body: { ...settings, ...(await credentialIn(field)) } });
    location.hash = href(`/clusters/${name}`);
    return undefined;
  }
  return (
    <Dialog
      opener={opener ?? 'Add cluster'}
      look={opener ? undefined : 'primary'}
      title="Add a cluster"
      verb="Register"
      submit={submit}
    >
      <NewClusterFields way={way} />
    </Dialog>
  );
}

export function RotateDialog({ name }: { name: string }): ReactNode {
  const { client } = useSession();
  async function submit(field: Fields): Promise<unknown> {
    // If it was removed meanwhile, the same request would register it again.
    await client.call('getCluster', { name });
    return client.call('registerCluster', { body: { ...(await credentialIn(field)), name } });
  }
  return (
    <Dialog
      opener="Rotate credential"
      title={`Rotate the credential of ${name}`}
      verb="Rotate"
      submit={submit}
    >
      <KubeconfigFields />
      <Folded summary="More options">
        <ExpiryField />
        <ForceField />
      </Folded>
    </Dialog>
  );
}
