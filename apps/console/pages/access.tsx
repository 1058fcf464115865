import type { ReactNode } from 'react';
import { describeActor, mayUseGateway } from 'rollcall/client';
import { Empty, Facts, Page, Section } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { useHasRole, useSession } from '../session.ts';
import { serverUrl } from '../sso.ts';
import { grantColumns, Grants } from './grants.tsx';

function Kubeconfig(): ReactNode {
  const { caller } = useSession();
  const url = serverUrl().replace(/\/$/, '');
  if (!mayUseGateway(caller))
    return (
      <Empty>You may not use kubectl through Rollcall yet. Ask an admin for gateway access.</Empty>
    );
  const signIn = caller.grants
    ? `rollcall login ${url}`
    : `export ROLLCALL_URL=${url} ROLLCALL_TOKEN=<your token>`;
  return (
    <>
      <p>
        Run these commands to add a context for each of your clusters. Your other contexts stay as
        they are.
      </p>
      <pre className="commands">{`${signIn}\nrollcall kubeconfig --merge\nkubectl config get-contexts`}</pre>
      {caller.grants && (
        <p className="note">
          The kubeconfig holds no token. On a machine with no browser, add <code>--device</code> to
          the first command.
        </p>
      )}
    </>
  );
}

export function AccessPage(): ReactNode {
  const { caller } = useSession();
  const facts = {
    You: describeActor(caller),
    Groups: caller.groups?.join(', '),
    Role: caller.role,
    Gateway: caller.gateway + (caller.selector && ` in ${caller.selector}`),
    Scope: caller.scope,
    Namespaces: caller.namespaces?.join(', '),
    'Kubernetes groups': caller.kubernetesGroups?.join(', '),
  };
  return (
    <Page title="Access">
      <div className="pair">
        <Section title="Your base rights">
          <Facts facts={facts} />
        </Section>
        <Section title="Your kubeconfig">
          <Kubeconfig />
        </Section>
      </div>
      {caller.grants && (
        <Section title="What applies to you">
          <Table
            items={caller.grants}
            keyOf={({ name }) => name}
            empty={<Empty>No grant applies to you.</Empty>}
            columns={{ Grant: ({ name }) => <strong>{name}</strong>, ...grantColumns }}
          />
        </Section>
      )}
      {useHasRole('admin') && <Grants />}
    </Page>
  );
}
