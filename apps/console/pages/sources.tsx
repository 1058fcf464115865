import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import {
  describeSourceOrigin,
  describeSyncOrigin,
  type Source,
  type SourceProblem,
  type Sync,
  type SyncTarget,
} from 'rollcall/client';
import { Dialog, ViewDialog } from '../parts/dialog.tsx';
import { Empty, Loaded, Page, Section } from '../parts/page.tsx';
import { PagedTable, Table } from '../parts/table.tsx';
import { ClusterLink, count, Status } from '../parts/values.tsx';
import { useHasRole, useSession } from '../session.ts';
import { SourceDialog } from './source-dialog.tsx';

/** Their state changes with no event, so it is polled. */
const POLL_MS = 3000;

function State({ state }: { state: string }): ReactNode {
  if (state === 'ok' || state === 'synced') return <Status tone="good">{state}</Status>;
  return <Status tone={/fail|unreachable/.test(state) ? 'bad' : 'unsure'}>{state}</Status>;
}

const LeftOut = ({ source: { name, status } }: { source: Source }): ReactNode => (
  <ViewDialog
    opener={`${count(status.problems.length)} left out`}
    title={`Entries that ${name} left out`}
  >
    <PagedTable<SourceProblem>
      items={status.problems}
      keyOf={({ object }) => object}
      columns={{
        Entry: ({ object }) => object,
        State: ({ state = 'failed' }) => <State state={state} />,
        Why: ({ message }) => message,
      }}
    />
  </ViewDialog>
);

function SourceControls({ source: { name, status } }: { source: Source }): ReactNode {
  const { client } = useSession();
  const { held } = status;
  return (
    <div className="actions">
      {held && (
        <Dialog
          opener="Review removals"
          look="danger"
          title={`Remove the clusters that left ${name}?`}
          verb="Remove clusters"
          submit={() => client.call('confirmSource', { name, body: { count: held.length } })}
        >
          <p>These are no longer listed. Removing them destroys their stored credentials.</p>
          <p>{held.join(', ')}</p>
        </Dialog>
      )}
      <Dialog
        opener="Remove"
        look="danger"
        title={`Remove ${name}?`}
        verb="Remove source"
        submit={() => client.call('removeSource', { name })}
      >
        <p>Its clusters stay registered, and no longer follow the list.</p>
      </Dialog>
    </div>
  );
}

function Sources(): ReactNode {
  const { client } = useSession();
  const isAdmin = useHasRole('admin');
  const query = useQuery({
    queryKey: ['sources'],
    queryFn: () => client.call('listSources', {}),
    refetchInterval: POLL_MS,
  });
  return (
    <Section title="Import sources" actions={isAdmin && <SourceDialog />}>
      <Loaded query={query}>
        {({ sources }) => (
          <Table
            items={sources}
            keyOf={({ name }) => name}
            empty={
              <Empty command="rollcall source create argo --kind ArgoCD --cluster hub -n argocd">
                No sources yet. A source imports the clusters of Argo CD, Cluster API or an AWS
                account, and follows them.
              </Empty>
            }
            columns={{
              Name: ({ name }) => <strong>{name}</strong>,
              Kind: ({ kind }) => kind,
              From: describeSourceOrigin,
              State: ({ status }) => <State state={status.state} />,
              Imported: ({ status }) => count(status.imported),
              Problems: (source) =>
                source.status.problems.length > 0 ? <LeftOut source={source} /> : 'none',
              Message: ({ status }) => status.message,
              Actions: isAdmin && ((source) => <SourceControls source={source} />),
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}

function Targets({ sync: { name, status } }: { sync: Sync }): ReactNode {
  const current = status.targets.filter(({ state }) => state !== 'left');
  const synced = current.filter(({ state }) => state === 'synced');
  return (
    <ViewDialog
      opener={`${count(synced.length)} of ${count(current.length)} synced`}
      title={`Targets of ${name}`}
    >
      <PagedTable<SyncTarget>
        items={status.targets}
        keyOf={({ cluster }) => cluster}
        empty={<Empty>No cluster matches its selector.</Empty>}
        columns={{
          Cluster: ({ cluster }) => <ClusterLink name={cluster} />,
          State: ({ state }) => <State state={state} />,
          Pending: ({ pending }) => count(pending),
          Message: ({ message, problems }) =>
            [message, ...problems.map((one) => `${one.object}: ${one.message}`)].join(' '),
        }}
      />
    </ViewDialog>
  );
}

function Syncs(): ReactNode {
  const { client } = useSession();
  const query = useQuery({
    queryKey: ['syncs'],
    queryFn: () => client.call('listSyncs', {}),
    refetchInterval: POLL_MS,
  });
  return (
    <Section title="Syncs">
      <Loaded query={query}>
        {({ syncs }) => (
          <Table
            items={syncs}
            keyOf={({ name }) => name}
            empty={
              <Empty command="rollcall sync create settings --kind ConfigMap --from hub -n shop --to env=prod">
                No syncs yet. A sync copies resources from one cluster to others.
              </Empty>
            }
            columns={{
              Name: ({ name }) => <strong>{name}</strong>,
              Kind: ({ resource }) => resource.kind,
              From: describeSyncOrigin,
              To: ({ target }) => target.selector || 'every cluster',
              State: ({ status }) => <State state={status.state} />,
              Targets: (sync) => <Targets sync={sync} />,
              Message: ({ status }) => status.message,
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}

export const SourcesPage = (): ReactNode => (
  <Page title="Sources">
    <Sources />
    <Syncs />
  </Page>
);
