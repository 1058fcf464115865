import { useState, type ReactNode } from 'react';
import {
  describeImportPlan,
  type PlannedImport,
  type Source,
  type SourceField,
  type SourceKind,
  sourceKindFields,
  sourceKindSchema,
  type SourceRequest,
} from 'rollcall/client';
import { ClusterField } from '../parts/cluster-fields.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { Choice, Field } from '../parts/fields.tsx';
import { type Fields, Trial } from '../parts/form.tsx';
import { Problem } from '../parts/page.tsx';
import { PagedTable } from '../parts/table.tsx';
import { namesIn, pairsIn } from '../parts/typed.ts';
import { href } from '../route.ts';
import { useSession } from '../session.ts';

const kindNames: Record<SourceKind, string> = {
  ArgoCD: 'Argo CD',
  ClusterAPI: 'Cluster API',
  EKS: 'Amazon EKS',
  Kubeconfig: 'Secrets that hold a kubeconfig',
  ClusterProfile: 'ClusterProfile objects',
  Cluster: 'Cluster Registry objects',
};

const inputs: Record<SourceField, { label: string; placeholder?: string }> = {
  cluster: { label: 'Hub: the registered cluster that holds them' },
  namespace: { label: 'Namespace' },
  consumer: { label: 'Consumer, to use its Secrets' },
  key: { label: 'Key of each Secret', placeholder: 'value' },
  provider: { label: 'Credential provider' },
  regions: { label: 'Regions', placeholder: 'eu-west-1, us-east-1' },
  roleArn: { label: 'Role to assume' },
  labelSelector: { label: 'Label selector', placeholder: 'env=prod' },
  labels: { label: 'Labels to add', placeholder: 'team=platform' },
  impersonate: { label: 'Through the gateway, act as' },
  namePrefix: { label: 'Prefix for names', placeholder: 'eu-' },
};

function requestIn(field: Fields): SourceRequest {
  const kind = sourceKindSchema.parse(field('kind'));
  const text = (name: SourceField): string | undefined => field(name) || undefined;
  return {
    name: field('name'),
    kind,
    cluster: text('cluster'),
    namespace: text('namespace'),
    consumer: text('consumer'),
    key: text('key'),
    provider: text('provider'),
    regions: text('regions') ? namesIn(field('regions'), /[\s,]/) : undefined,
    roleArn: text('roleArn'),
    labelSelector: text('labelSelector'),
    labels: pairsIn(field('labels')),
    namePrefix: text('namePrefix'),
    impersonate: field('impersonate') === 'yes',
  };
}

function Preview({ source: { plan = [], status } }: { source: Source }): ReactNode {
  if (status.state === 'failing') return <Problem error={`The list failed. ${status.message}`} />;
  return (
    <>
      <p role="status">{describeImportPlan(plan)}. Nothing was changed.</p>
      <PagedTable<PlannedImport>
        items={plan}
        keyOf={({ object, cluster }) => `${object} ${cluster}`}
        columns={{
          Action: ({ action }) => action,
          Cluster: ({ cluster, object }) => cluster ?? object,
          Detail: ({ message, server }) => message || server,
        }}
      />
    </>
  );
}

function SourceFields(): ReactNode {
  const { client } = useSession();
  const [kind, setKind] = useState<SourceKind>('ArgoCD');
  const preview = (field: Fields): Promise<Source> =>
    client.call('createSource', { body: requestIn(field), query: { dryRun: 'true' } });
  const { needs, takes } = sourceKindFields[kind];
  return (
    <>
      <Field label="Name" name="name" required />
      <Choice
        label="Import from"
        name="kind"
        value={kind}
        options={Object.entries(kindNames)}
        onChange={({ target }) => setKind(sourceKindSchema.parse(target.value))}
      />
      {needs.map((name) =>
        name === 'cluster' ? (
          <ClusterField key={name} name={name} {...inputs[name]} mustExist required />
        ) : (
          <Field key={name} name={name} {...inputs[name]} required />
        ),
      )}
      {takes
        .filter((name) => name !== 'impersonate')
        .map((name) => (
          <Field
            key={name}
            name={name}
            {...inputs[name]}
            label={`${inputs[name].label} (optional)`}
          />
        ))}
      <Choice
        {...inputs.impersonate}
        name="impersonate"
        options={[
          ['', "The cluster's credential"],
          ['yes', 'Each caller (impersonate)'],
        ]}
      />
      <Trial label="Show what it would import" working="Listing…" run={preview}>
        {(source) => <Preview source={source} />}
      </Trial>
    </>
  );
}

export function SourceDialog({ opener }: { opener?: string }): ReactNode {
  const { client } = useSession();
  async function submit(field: Fields): Promise<void> {
    await client.call('createSource', { body: requestIn(field) });
    location.hash = href('/sources');
  }
  return (
    <Dialog
      opener={opener ?? 'Add source'}
      look={opener ? undefined : 'primary'}
      title="Import clusters from where they are listed"
      verb="Create source"
      submit={submit}
    >
      <SourceFields />
    </Dialog>
  );
}
