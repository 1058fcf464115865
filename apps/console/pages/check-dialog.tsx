import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { CheckRequest, CheckTest, CustomCheck } from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import { Choice, Field, type Fields, fieldsOf } from '../parts/fields.tsx';
import { Empty, Problem } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { ConditionStatusText } from '../parts/values.tsx';
import { useSession } from '../session.ts';

const TestResults = ({ results, more }: CheckTest): ReactNode => (
  <div role="status">
    <Table
      items={results}
      keyOf={({ cluster }) => cluster}
      empty={<Empty>No clusters match.</Empty>}
      columns={{
        Cluster: ({ cluster }) => cluster,
        Status: ({ status }) => <ConditionStatusText status={status} />,
        Message: ({ reason, message }) => message || reason,
      }}
    />
    {more && <p className="note">More clusters match than these {results.length}.</p>}
  </div>
);

const rulesFrom = (field: Fields): Omit<CheckRequest, 'name'> => ({
  selector: field('selector'),
  severity: field('severity') === 'critical' ? 'critical' : 'warning',
  resource: {
    apiVersion: field('apiVersion'),
    kind: field('kind'),
    namespace: field('namespace') || undefined,
    name: field('object') || undefined,
    labelSelector: field('labelSelector') || undefined,
  },
  healthy: field('healthy') || null,
});

/** Runs the check as the form has it, before it is saved. */
function TryButton(): ReactNode {
  const { client } = useSession();
  const { mutate, data, error, isPending } = useMutation({
    mutationFn: (field: Fields) =>
      client.call('testCheck', { name: field('name'), body: rulesFrom(field) }),
  });
  return (
    <>
      <button
        type="button"
        onClick={({ currentTarget: { form } }) => form?.reportValidity() && mutate(fieldsOf(form))}
      >
        {isPending ? 'Asking the clusters…' : 'Try it now'}
      </button>
      <Problem error={error} />
      {data && <TestResults {...data} />}
    </>
  );
}

/** Creates a check, or edits the one that is given. */
export function CheckDialog({ check }: { check?: CustomCheck }): ReactNode {
  const { client } = useSession();
  const { apiVersion, kind, namespace, name, labelSelector } = check?.resource ?? {};
  const submit = (field: Fields): Promise<unknown> =>
    check
      ? client.call('updateCheck', { name: check.name, body: rulesFrom(field) })
      : client.call('createCheck', { body: { name: field('name'), ...rulesFrom(field) } });
  return (
    <Dialog
      opener={check ? 'Edit' : 'New check'}
      title={check ? `Edit ${check.name}` : 'Check objects in your clusters'}
      verb={check ? 'Save' : 'Create check'}
      submit={submit}
    >
      <Field
        label="Name"
        name="name"
        defaultValue={check?.name}
        readOnly={Boolean(check)}
        required
      />
      <div className="pair">
        <Field
          label="API version"
          name="apiVersion"
          placeholder="apps/v1"
          defaultValue={apiVersion}
          required
        />
        <Field label="Kind" name="kind" placeholder="Deployment" defaultValue={kind} required />
        <Field label="Namespace; empty for all" name="namespace" defaultValue={namespace} />
        <Field label="Object; empty for all" name="object" defaultValue={name} />
      </div>
      <Field
        label="Or only objects with these labels"
        name="labelSelector"
        defaultValue={labelSelector}
      />
      <label>
        Healthy when, in CEL; empty lets the object’s own status decide
        <textarea
          name="healthy"
          rows={2}
          spellCheck={false}
          placeholder="object.status.availableReplicas >= 2"
          defaultValue={check?.healthy ?? ''}
        />
      </label>
      <div className="pair">
        <Field
          label="Clusters; empty for all"
          name="selector"
          placeholder="env=prod"
          defaultValue={check?.selector}
        />
        <Choice
          label="Severity"
          name="severity"
          options={['warning', 'critical']}
          defaultValue={check?.severity}
        />
      </div>
      <TryButton />
    </Dialog>
  );
}
