import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import {
  describeMembers,
  differences,
  type Grant,
  type GrantTerms,
  parseDuration,
} from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import { Choice, Field, type Fields } from '../parts/fields.tsx';
import { Empty, Loaded, Section } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Age, fullTime } from '../parts/values.tsx';
import { useSession } from '../session.ts';
import { limitColumns, namesIn, RightsFields, rightsIn } from './rights-fields.tsx';

const UNCHANGED = 'unchanged';

export const grantColumns: Record<string, (grant: Grant) => ReactNode> = {
  Role: ({ role }) => role,
  Gateway: ({ gateway }) => gateway,
  ...limitColumns,
  Expires: ({ expires }) => (expires ? <Age time={expires} ahead /> : 'never'),
  Reason: ({ reason }) => reason,
};

const Members = ({
  label,
  name,
  given = [],
}: {
  label: string;
  name: string;
  given?: string[];
}): ReactNode => (
  <label>
    {label}
    <textarea name={name} rows={2} spellCheck={false} defaultValue={given.join('\n')} />
  </label>
);

/** It keeps the grant that it opened with, so that saving sends only what was edited here. */
function GrantFields({ grant: current }: { grant?: Grant }): ReactNode {
  const [grant] = useState(current);
  const kept: [string, string][] = grant?.expires
    ? [[UNCHANGED, `Until ${fullTime(grant.expires)}`]]
    : [];
  return (
    <>
      {grant ? (
        <input type="hidden" name="opened" value={JSON.stringify(grant)} />
      ) : (
        <Field label="Name" name="name" required />
      )}
      <Members label="Groups, one on each line" name="groups" given={grant?.groups} />
      <Members label="Users, one on each line" name="users" given={grant?.users} />
      <RightsFields given={grant} />
      <div className="side-by-side">
        <Choice
          label="Lasts"
          name="lasts"
          options={[
            ...kept,
            ['', 'Until it is removed'],
            '1h',
            '4h',
            '8h',
            '1d',
            '7d',
            '30d',
            '90d',
          ]}
        />
        <Field label="Reason" name="reason" defaultValue={grant?.reason} />
      </div>
    </>
  );
}

function termsIn(field: Fields): Partial<GrantTerms> {
  const lasts = field('lasts');
  const expires = parseDuration(lasts)
    ? new Date(Date.now() + parseDuration(lasts)).toISOString()
    : null;
  return {
    users: namesIn(field('users'), '\n'),
    groups: namesIn(field('groups'), '\n'),
    ...rightsIn(field),
    reason: field('reason'),
    ...(lasts !== UNCHANGED && { expires }),
  };
}

function GrantDialog({ grant }: { grant?: Grant }): ReactNode {
  const { client } = useSession();
  function submit(field: Fields): Promise<unknown> {
    const terms = termsIn(field);
    if (!grant) return client.call('createGrant', { body: { name: field('name'), ...terms } });
    const edited = differences(JSON.parse(field('opened')), terms).map((one) => one.field);
    const body = Object.fromEntries(Object.entries(terms).filter(([key]) => edited.includes(key)));
    return client.call('updateGrant', { name: grant.name, body });
  }
  return (
    <Dialog
      opener={grant ? 'Edit' : 'New grant'}
      look={grant ? undefined : 'primary'}
      title={grant ? `Edit ${grant.name}` : 'Create a grant'}
      verb={grant ? 'Save' : 'Create grant'}
      submit={submit}
    >
      <GrantFields grant={grant} />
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
