import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { parseDuration, type Token } from 'rollcall/client';
import { SelectorField } from '../parts/cluster-fields.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { EndField } from '../parts/end-field.tsx';
import { Field } from '../parts/fields.tsx';
import type { Fields } from '../parts/form.tsx';
import { Empty, Loaded, Page } from '../parts/page.tsx';
import { Secret } from '../parts/secret.tsx';
import { Table } from '../parts/table.tsx';
import { Age, fullTime, useNow } from '../parts/times.tsx';
import { endIn } from '../parts/typed.ts';
import { useSession } from '../session.ts';
import { adminUntil, limitColumns, RightsFields, rightsIn } from './rights-fields.tsx';

const USUAL_LIFE = '90d';

function LastsField(): ReactNode {
  const until = adminUntil(useSession().caller);
  const endsSooner =
    Date.parse(until ?? '') < useNow() + parseDuration(USUAL_LIFE) + parseDuration('1d');
  return (
    <EndField
      label="Lasts"
      name="expires"
      defaultValue={endsSooner ? '' : USUAL_LIFE}
      suggestions={['1d', '30d', '90d', '365d']}
      whenEmpty={
        until ? `As long as your own rights, until ${fullTime(until)}.` : 'Until it is revoked.'
      }
    />
  );
}

function CreateDialog(): ReactNode {
  const { client } = useSession();
  async function submit(field: Fields): Promise<ReactNode> {
    const body = {
      name: field('name'),
      ...rightsIn(field),
      selector: field('selector'),
      expires: endIn(field, 'expires'),
    };
    const { token } = await client.call('createToken', { body });
    return (
      <Secret label="The token" value={token}>
        Give it to its program as <code>ROLLCALL_TOKEN</code>. Rollcall keeps only its hash.
      </Secret>
    );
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
      <SelectorField
        label="Selector: a limit on the gateway alone; empty for all"
        name="selector"
        placeholder="env=dev"
      />
      <LastsField />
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
