import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { describeMembers, type Grant, type GrantTerms } from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import { editsBetween, refuseConflicts } from '../parts/edits.ts';
import { EndField } from '../parts/end-field.tsx';
import { Field, Lines } from '../parts/fields.tsx';
import type { Fields } from '../parts/form.tsx';
import { Empty, Loaded, Section } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Age, fullTime, toLocalInput } from '../parts/times.tsx';
import { endIn, namesIn } from '../parts/typed.ts';
import { useSession } from '../session.ts';
import { adminUntil, limitColumns, RightsFields, rightsIn } from './rights-fields.tsx';

export const grantColumns: Record<string, (grant: Grant) => ReactNode> = {
  Role: ({ role }) => role,
  Gateway: ({ gateway }) => gateway,
  ...limitColumns,
  Expires: ({ expires }) => (expires ? <Age time={expires} ahead /> : 'never'),
  Reason: ({ reason }) => reason,
};

function GrantDialog({ grant }: { grant?: Grant }): ReactNode {
  const { client, caller } = useSession();
  const longest = adminUntil(caller);
  const termsIn = (field: Fields): GrantTerms => ({
    users: namesIn(field('users'), '\n'),
    groups: namesIn(field('groups'), '\n'),
    ...rightsIn(field),
    reason: field('reason'),
    expires: endIn(field, 'expires') ?? longest ?? null,
  });
  async function submit(field: Fields, opened: Fields): Promise<unknown> {
    if (!grant)
      return client.call('createGrant', { body: { name: field('name'), ...termsIn(field) } });
    const { name } = grant;
    const body = editsBetween(termsIn(opened), termsIn(field));
    refuseConflicts(body, grant, await client.call('getGrant', { name }));
    return client.call('updateGrant', { name, body });
  }
  return (
    <Dialog
      opener={grant ? 'Edit' : 'New grant'}
      look={grant ? undefined : 'primary'}
      title={grant ? `Edit ${grant.name}` : 'Create a grant'}
      verb={grant ? 'Save' : 'Create grant'}
      submit={submit}
    >
      {!grant && <Field label="Name" name="name" required />}
      <Lines
        label="Groups, one on each line"
        name="groups"
        defaultValue={grant?.groups.join('\n')}
      />
      <Lines label="Users, one on each line" name="users" defaultValue={grant?.users.join('\n')} />
      <RightsFields given={grant} />
      <EndField
        label="Lasts"
        name="expires"
        defaultValue={toLocalInput(grant?.expires).replace('T', ' ')}
        suggestions={['1h', '4h', '8h', '1d', '7d', '30d', '90d']}
        whenEmpty={
          longest
            ? `As long as your own rights, until ${fullTime(longest)}.`
            : 'Until it is removed.'
        }
      />
      <Field label="Reason" name="reason" defaultValue={grant?.reason} />
    </Dialog>
  );
}

export function Grants(): ReactNode {
  const { client } = useSession();
  const query = useQuery({ queryKey: ['grants'], queryFn: () => client.call('listGrants', {}) });
  const controls = (grant: Grant): ReactNode => (
    <div className="actions">
      <GrantDialog grant={grant} />
      <Dialog
        opener="Remove"
        look="danger"
        title={`Remove ${grant.name}?`}
        verb="Remove grant"
        submit={() => client.call('removeGrant', { name: grant.name })}
      >
        <p>Its people lose these rights from their next request on, and their open streams end.</p>
      </Dialog>
    </div>
  );
  return (
    <Section title="Grants" actions={<GrantDialog />}>
      <Loaded query={query}>
        {({ grants }) => (
          <Table
            items={grants}
            keyOf={({ name }) => name}
            empty={
              <Empty command="rollcall grant create shop --group shop-devs --gateway write --scope env=staging -n shop">
                No grants yet. A grant gives rights to people who sign in with SSO.
              </Empty>
            }
            columns={{
              Name: ({ name }) => <strong>{name}</strong>,
              For: describeMembers,
              ...grantColumns,
              Actions: controls,
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}
