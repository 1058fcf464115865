import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { Empty, Loaded, Page, Section } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Age, ClusterLink, count, Status } from '../parts/values.tsx';
import { useHasRole, useSession } from '../session.ts';
import { SilenceDialog, Silences } from './silences.tsx';
import { Subscriptions } from './subscriptions.tsx';

const PAGE_SIZE = 100;

function Firing(): ReactNode {
  const { client } = useSession();
  const mayEdit = useHasRole('editor');
  const [shown, setShown] = useState(PAGE_SIZE);
  // This is polled, because a silence starts and ends with no event.
  const query = useQuery({
    queryKey: ['alerts'],
    queryFn: () => client.call('listAlerts', {}),
    refetchInterval: 15_000,
  });
  return (
    <Section title="Firing">
      <Loaded query={query}>
        {({ alerts }) => (
          <>
            <Table
              items={alerts.slice(0, shown)}
              keyOf={({ cluster, condition }) => `${cluster} ${condition}`}
              empty={<Empty>Nothing is firing.</Empty>}
              columns={{
                Cluster: ({ cluster }) =>
                  cluster ? <ClusterLink name={cluster} /> : 'Rollcall itself',
                State: ({ silenced }) => (
                  <Status tone={silenced ? 'unsure' : 'bad'}>
                    {silenced ? 'Silenced' : 'Firing'}
                  </Status>
                ),
                Condition: ({ condition }) => condition,
                Severity: ({ severity }) => severity,
                Reason: ({ reason }) => reason,
                Since: ({ since }) => <Age time={since} />,
                Message: ({ message }) => message,
                Actions:
                  mayEdit &&
                  (({ cluster, silenced }) =>
                    cluster && !silenced && <SilenceDialog cluster={cluster} />),
              }}
            />
            {alerts.length > shown && (
              <button className="more" onClick={() => setShown(shown + PAGE_SIZE)}>
                Show more of {count(alerts.length)}
              </button>
            )}
          </>
        )}
      </Loaded>
    </Section>
  );
}

export const AlertsPage = (): ReactNode => (
  <Page title="Alerts">
    <Firing />
    <Silences />
    <Subscriptions />
  </Page>
);
