import type { ReactNode } from 'react';
import { Empty, Section } from '../parts/page.tsx';
import { useHasRole } from '../session.ts';
import { RegisterDialog } from './register-dialog.tsx';
import { SourceDialog } from './source-dialog.tsx';

const Way = ({
  title,
  action,
  command,
  children,
}: {
  title: string;
  action?: ReactNode;
  command: string;
  children: ReactNode;
}): ReactNode => (
  <Section title={title} actions={action}>
    <p>{children}</p>
    <pre className="commands">{command}</pre>
  </Section>
);

/** What an empty fleet shows: the ways to add clusters. */
export function FirstCluster(): ReactNode {
  const isAdmin = useHasRole('admin');
  if (!useHasRole('editor'))
    return (
      <div className="card">
        <Empty>No clusters yet. An editor or an admin can add them.</Empty>
      </div>
    );
  return (
    <>
      <p>No clusters yet. There are four ways to add them, here or in a terminal.</p>
      <div className="pair">
        <Way
          title="A cluster that Rollcall can dial"
          action={<RegisterDialog opener="Paste a kubeconfig" />}
          command="npx rollcall cluster add"
        >
          Rollcall seals its credential. The command takes your current context, or every one with{' '}
          <code>--all-contexts</code>.
        </Way>
        <Way
          title="A cluster behind a firewall"
          action={isAdmin && <RegisterDialog opener="Add an agent" way="agent" />}
          command="npx rollcall cluster add edge --agent --image IMAGE"
        >
          An agent in the cluster dials out, and the credential stays there.
        </Way>
        <Way
          title="Clusters that are listed elsewhere"
          action={isAdmin && <SourceDialog opener="Import" />}
          command="npx rollcall source create argo --kind ArgoCD --cluster hub -n argocd"
        >
          A source follows the clusters of Argo CD, Cluster API or an AWS account.
        </Way>
        <Way title="A fleet in Git" command="npx rollcall apply -f fleet.yaml">
          A fleet file holds clusters, checks, subscriptions and grants.
        </Way>
      </div>
    </>
  );
}
