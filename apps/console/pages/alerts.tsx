import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { type Alert, describeFailure } from 'rollcall/client';
import { Empty, Loaded, Page, Section } from '../parts/page.tsx';
import { inConsoleWords } from '../parts/refusal.ts';
import { PagedTable } from '../parts/table.tsx';
import { Age } from '../parts/times.tsx';
import { ClusterLink, Status } from '../parts/values.tsx';
import { href } from '../route.ts';
import { useHasRole, useSession } from '../session.ts';
import { SilenceDialog } from './silence-dialog.tsx';
import { Silences } from './silences.tsx';
import { Subscriptions } from './subscriptions.tsx';

function Subject({ alert: { cluster, source, location } }: { alert: Alert }): ReactNode {
  if (source) return <a href={href('/sources')}>Source {source}</a>;
  if (location) return `Probers in ${location}`;
  return cluster ? <ClusterLink name={cluster} /> : 'Rollcall itself';
}

function Firing(): ReactNode {
  const { client } = useSession();
  const mayEdit = useHasRole('editor');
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
          <PagedTable
            items={alerts}
            keyOf={({ cluster, source, location, condition }) =>
              `${cluster} ${source} ${location} ${condition}`
            }
            empty={<Empty>Nothing is firing.</Empty>}
            columns={{
              Cluster: (alert) => <Subject alert={alert} />,
              State: ({ silenced }) => (
                <Status tone={silenced ? 'unsure' : 'bad'}>
                  {silenced ? 'Silenced' : 'Firing'}
                </Status>
              ),
              Problem: ({ condition }) => (
                <strong title={condition}>{describeFailure(condition)}</strong>
              ),
              Severity: ({ severity }) => severity,
              Reason: ({ reason }) => reason,
              Since: ({ since }) => <Age time={since} />,
              Message: ({ message }) => inConsoleWords(message),
              Actions:
                mayEdit &&
                (({ cluster, silenced }) =>
                  cluster && !silenced && <SilenceDialog cluster={cluster} />),
            }}
          />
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
