import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { describeCause, describeHolder, type LoggedCluster } from 'rollcall/client';
import { Dialog, ViewDialog } from '../parts/dialog.tsx';
import { Check, Field } from '../parts/fields.tsx';
import { Empty, Loaded } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { fullTime, useNow } from '../parts/times.tsx';
import { useHasRole, useSession } from '../session.ts';

function AccessList({ name }: { name: string }): ReactNode {
  const { client } = useSession();
  const [time, setTime] = useState('');
  const isFuture = Date.parse(time) > useNow() + 1000;
  const asOf = isFuture ? undefined : (new Date(time).toJSON() ?? undefined);
  const query = useQuery({
    queryKey: ['access', name, asOf],
    queryFn: () => client.call('getClusterAccess', { name, query: { asOf } }),
  });
  return (
    <>
      <Field
        label="At this local time; empty for now"
        type="datetime-local"
        step={1}
        value={time}
        problem={isFuture ? 'That lies in the future, so this is the list for now.' : undefined}
        onChange={({ target }) => setTime(target.value)}
      />
      <Loaded query={query}>
        {({ access, impersonate, mappingKnown }) => (
          <>
            <p className="note">
              {impersonate
                ? "Within these limits, the cluster's own RBAC decides for each caller."
                : 'All act as the registered credential.'}
            </p>
            <Table
              items={access}
              keyOf={(entry) => `${entry.kind} ${entry.name}`}
              empty={<Empty>Nobody may change or enter it.</Empty>}
              columns={{
                Who: describeHolder,
                Role: ({ role }) => role,
                Gateway: ({ gateway }) => gateway,
                Namespaces: ({ gateway, namespaces }) =>
                  gateway !== 'none' && (namespaces.join(', ') || 'All'),
                'Kubernetes groups':
                  impersonate && (({ kubernetesGroups }) => kubernetesGroups.join(', ')),
                Expires: ({ expires }) => (expires ? fullTime(expires) : 'never'),
                Why: describeCause,
              }}
            />
            {!mappingKnown && (
              <p className="notice">
                The OIDC mapping of that time was not recorded, so its entries are missing.
              </p>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

/** Shows who may change or enter a cluster, and lets an admin turn impersonation on or off. */
export function AccessControls({ cluster }: { cluster: LoggedCluster }): ReactNode {
  const { client } = useSession();
  const { name, labels, impersonate = false } = cluster;
  return (
    <>
      <ViewDialog opener="Who has access" title={`Who may change or enter ${name}`}>
        <AccessList name={name} />
      </ViewDialog>
      {useHasRole('admin', labels) && (
        <Dialog
          opener="Impersonation"
          title={`Impersonation on ${name}`}
          verb="Save"
          submit={(field) =>
            client.call('updateCluster', {
              name,
              body: { impersonate: field('impersonate') !== '' },
            })
          }
        >
          <Check label="Act as each caller" name="impersonate" defaultChecked={impersonate} />
          <p>
            With this, the cluster's own RBAC decides, and its audit log names the person. The
            credential needs the right to impersonate users and groups. Without this, callers act as
            the credential itself.
          </p>
        </Dialog>
      )}
    </>
  );
}
