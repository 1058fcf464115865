import type { ReactNode } from 'react';
import type { CheckRequest, CheckTest, CustomCheck } from 'rollcall/client';
import { SelectorField } from '../parts/cluster-fields.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { editsBetween, refuseConflicts } from '../parts/edits.ts';
import { Choice, Field, Lines } from '../parts/fields.tsx';
import { type Fields, Trial } from '../parts/form.tsx';
import { Empty } from '../parts/page.tsx';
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
    apiVersion: field('resource.apiVersion'),
    kind: field('resource.kind'),
    namespace: field('resource.namespace') || undefined,
    name: field('resource.name') || undefined,
    labelSelector: field('resource.labelSelector') || undefined,
  },
  healthy: field('healthy') || null,
});

/** Creates a check, or edits the one that is given. */
export function CheckDialog({ check }: { check?: CustomCheck }): ReactNode {
  const { client } = useSession();
  const { apiVersion, kind, namespace, name, labelSelector } = check?.resource ?? {};
  async function submit(field: Fields, opened: Fields): Promise<unknown> {
    const rules = rulesFrom(field);
    if (!check) return client.call('createCheck', { body: { name: field('name'), ...rules } });
    const edits = editsBetween(rulesFrom(opened), rules);
    const latest = await client.call('getCheck', { name: check.name });
    refuseConflicts(edits, check, latest);
    // The API replaces the resource whole.
    const parts = Object.entries({ ...latest.resource, ...edits.resource }).filter(
      ([, part]) => part,
    );
    const body = {
      ...edits,
      resource: edits.resource && (Object.fromEntries(parts) as CheckRequest['resource']),
    };
    return client.call('updateCheck', { name: check.name, body });
  }
  const test = (field: Fields): Promise<CheckTest> =>
    client.call('testCheck', { name: field('name'), body: rulesFrom(field) });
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
          name="resource.apiVersion"
          placeholder="apps/v1"
          defaultValue={apiVersion}
          required
        />
        <Field
          label="Kind"
          name="resource.kind"
          placeholder="Deployment"
          defaultValue={kind}
          required
        />
        <Field
          label="Namespace; empty for all"
          name="resource.namespace"
          defaultValue={namespace}
        />
        <Field label="Object; empty for all" name="resource.name" defaultValue={name} />
      </div>
      <Field
        label="Or only objects with these labels"
        name="resource.labelSelector"
        defaultValue={labelSelector}
      />
      <Lines
        label="Healthy when, in CEL"
        hint="If it is empty, the object’s own status decides."
        name="healthy"
        placeholder="object.status.availableReplicas >= 2"
        defaultValue={check?.healthy ?? ''}
      />
      <div className="pair">
        <SelectorField
          label="Clusters; empty for all"
          name="selector"
          defaultValue={check?.selector}
        />
        <Choice
          label="Severity"
          name="severity"
          options={['warning', 'critical']}
          defaultValue={check?.severity}
        />
      </div>
      <Trial label="Try it now" working="Asking the clusters…" run={test}>
        {(results) => <TestResults {...results} />}
      </Trial>
    </Dialog>
  );
}
