import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { parseDuration, type Token } from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import { Choice, Field, type Fields } from '../parts/fields.tsx';
import { Empty, Loaded, Page } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Age } from '../parts/values.tsx';
import { useSession } from '../session.ts';
import { limitColumns, RightsFields, rightsIn } from './rights-fields.tsx';

function CreateDialog(): ReactNode {
  const { client, caller } = useSession();
  const longest = caller.actor.startsWith('token:')
    ? 'As long as your own token'
    : 'Until it is revoked';
  async function submit(field: Fields): Promise<string> {
    const body = {
      name: field('name'),
      ...rightsIn(field),
      selector: field('selector'),
      expires: field('lasts')
        ? new Date(Date.now() + parseDuration(field('lasts'))).toISOString()
        : undefined,
    };
    return (await client.call('createToken', { body })).token;
  }
  return (
    <Dialog
      opener="New token"
      look="primary"
      title="Create a token"
      verb="Create token"
      submit={submit}
    >
      <Field label="Name" name="name" required />
      <RightsFields />
      <Field
        label="Selector: a limit on the gateway alone; empty for all"
        name="selector"
        placeholder="env=dev"
      />
      <Choice
        label="Lasts"
        name="lasts"
        defaultValue="90d"
        options={['1d', '30d', '90d', '365d', ['', longest]]}
      />
    </Dialog>
  );
}

export function TokensPage(): ReactNode {
  const { client } = useSession();
  const query = useQuery({ queryKey: ['tokens'], queryFn: () => client.call('listTokens', {}) });
  const revoke = ({ name }: Token): ReactNode => (
    <Dialog
      opener="Revoke"
      look="danger"
      title={`Revoke ${name}?`}
      verb="Revoke token"
      submit={() => client.call('revokeToken', { name })}
    >
      <p>Whatever uses it is refused from its next request on, and its open watches end.</p>
    </Dialog>
  );
  return (
    <Page title="Tokens" actions={<CreateDialog />}>
      <div className="card">
        <Loaded query={query}>
          {({ tokens }) => (
            <Table
              items={tokens}
              keyOf={({ name }) => name}
              empty={
                <Empty command="rollcall token create ci --role editor">
                  No tokens yet. Give each program its own.
                </Empty>
              }
              columns={{
                Name: ({ name }) => <strong>{name}</strong>,
                Role: ({ role }) => role,
                Gateway: ({ gateway, selector }) => gateway + (selector && ` in ${selector}`),
                ...limitColumns,
                Created: ({ created }) => <Age time={created} />,
                Expires: ({ expires }) => (expires ? <Age time={expires} ahead /> : 'never'),
                Actions: revoke,
              }}
            />
          )}
        </Loaded>
      </div>
    </Page>
  );
}
