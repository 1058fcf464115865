import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { describeBadPath, type Prober } from 'rollcall/client';
import { useClusterNow } from '../cluster-now.ts';
import { Empty, Loaded, Page } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Age } from '../parts/times.tsx';
import { count, Status } from '../parts/values.tsx';
import { useSession } from '../session.ts';

const REFRESH_MS = 3000;

const states: Record<Prober['state'], string> = {
  sharing: 'Shares the fleet',
  leaving: 'Hands its clusters over',
  partitioned: 'Has fixed partitions',
};

function Probers({ probers }: { probers: Prober[] }): ReactNode {
  const total = probers.reduce((sum, { clusters }) => sum + clusters, 0);
  return (
    <Table
      items={probers}
      keyOf={({ id }) => id}
      empty={
        <Empty command="rollcall serve --roles prober">
          No prober is running, so nobody calls the clusters.
        </Empty>
      }
      columns={{
        Prober: ({ id }) => <strong>{id}</strong>,
        Location: ({ location }) => location,
        State: ({ state }) => states[state],
        Clusters: ({ clusters }) => count(clusters),
        Share: ({ clusters }) => (total > 0 ? `${Math.round((100 * clusters) / total)}%` : '–'),
        'Bad paths': ({ badPaths }) =>
          badPaths > 0 ? <Status tone="unsure">{count(badPaths)}</Status> : 'None',
        Started: ({ since }) => <Age time={since} />,
      }}
    />
  );
}

export function ProbersPage(): ReactNode {
  const { client } = useSession();
  const query = useQuery({
    queryKey: ['probers'],
    queryFn: () => client.call('listProbers', {}),
    refetchInterval: REFRESH_MS,
  });
  return (
    <Page title="Probers">
      <div className="card">
        <Loaded query={query}>{({ probers }) => <Probers probers={probers} />}</Loaded>
      </div>
    </Page>
  );
}

export function BadPathNotice({ name }: { name: string }): ReactNode {
  const badPath = useClusterNow(name)?.badPath;
  return (
    badPath && (
      <p className="notice" role="status">
        <strong>Bad path.</strong> {describeBadPath(badPath)} This began{' '}
        <Age time={badPath.since} />.
      </p>
    )
  );
}
