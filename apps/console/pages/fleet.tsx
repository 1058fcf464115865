import { useQuery } from '@tanstack/react-query';
import { use, useMemo, type ReactNode } from 'react';
import {
  conditionOf,
  gpusOf,
  parseSelector,
  type LoggedCluster,
  type RollcallClient,
} from 'rollcall/client';
import { FleetContext } from '../live-fleet.ts';
import { Field } from '../parts/fields.tsx';
import { Empty, Loaded, Page } from '../parts/page.tsx';
import { describeError } from '../parts/refusal.ts';
import { fullTime, PastContext } from '../parts/times.tsx';
import { count, counted, HealthStatus, Status } from '../parts/values.tsx';
import { href, useParam } from '../route.ts';
import { useHasRole, useSession } from '../session.ts';
import { Attention } from './attention.tsx';
import { FirstCluster } from './first-cluster.tsx';
import {
  hasStanding,
  inOrderOfNeed,
  searchFleet,
  type Standing,
  standingOf,
  worstFirst,
} from './fleet-filter.ts';
import { FleetTable } from './fleet-table.tsx';
import { RegisterDialog } from './register-dialog.tsx';

/** Each tile's value of `ready` in the URL. */
const params: Record<Standing, string> = {
  down: 'False',
  unknown: 'Unknown',
  degraded: 'Degraded',
  expiring: 'Expiring',
  healthy: 'True',
};

function select(
  clusters: LoggedCluster[],
  selector: string,
): { found: LoggedCluster[]; problem?: string } {
  try {
    const selects = parseSelector(selector);
    return { found: clusters.filter(({ labels }) => selects(labels)) };
  } catch (error) {
    return { found: clusters, problem: describeError(error) };
  }
}

function Overview({ clusters }: { clusters: LoggedCluster[] }): ReactNode {
  const [search, setSearch] = useParam('search', { typed: true });
  const [selector, setSelector] = useParam('selector', { typed: true });
  const [ready, setReady] = useParam('ready');
  const [failing, setFailing] = useParam('failing');
  const sorted = useMemo(
    () =>
      inOrderOfNeed(
        clusters.filter((one) => !failing || conditionOf(one, failing)?.status === 'False'),
      ),
    [clusters, failing],
  );
  const { found, problem } = useMemo(
    () => select(searchFleet(sorted, search), selector),
    [sorted, search, selector],
  );
  const tiles = useMemo(
    () =>
      worstFirst.map((standing) => ({
        standing,
        members: found.filter((one) => hasStanding(one, standing)),
      })),
    [found],
  );
  const rows = tiles.find(({ standing }) => params[standing] === ready)?.members ?? found;
  const total = (of: (cluster: LoggedCluster) => number | null): number =>
    rows.reduce((sum, one) => sum + (of(one) ?? 0), 0);
  return (
    <>
      {failing && (
        <p className="notice">
          Only the clusters that fail {failing}.{' '}
          <button className="quiet" onClick={() => setFailing('')}>
            Show all
          </button>
        </p>
      )}
      <div className="tiles">
        {tiles.map(({ standing, members }) => (
          <button
            key={standing}
            className={members.length > 0 ? 'card' : 'card none'}
            aria-pressed={ready === params[standing]}
            onClick={() => setReady(ready === params[standing] ? '' : params[standing])}
          >
            <strong>{count(members.length)}</strong> <HealthStatus health={standing} />
          </button>
        ))}
      </div>
      <div className="card">
        <div className="filters" role="search">
          <Field
            label="Search"
            type="search"
            placeholder="Names, labels, addresses, versions (<1.34)"
            value={search}
            onChange={({ target }) => setSearch(target.value)}
          />
          <Field
            label="Label selector"
            type="search"
            placeholder="env=prod,tier in (a,b)"
            value={selector}
            problem={problem}
            onChange={({ target }) => setSelector(target.value)}
          />
          <p className="note" role="status">
            {count(rows.length)} of {counted(clusters.length, 'cluster')},{' '}
            {counted(
              total(({ nodes }) => nodes),
              'node',
            )}
            , {counted(total(gpusOf), 'GPU')}
          </p>
        </div>
        {rows.length > 0 ? <FleetTable clusters={rows} /> : <Empty>No clusters match.</Empty>}
      </div>
    </>
  );
}

/** The fleet at a time or after a position, and when that was. */
async function readPast(
  client: RollcallClient,
  asOf: string,
): Promise<{ clusters: LoggedCluster[]; time: number }> {
  if (Date.parse(asOf) > Date.now() && !/^\d+$/.test(asOf))
    throw new Error(`${fullTime(asOf)} lies in the future.`);
  const { clusters, position } = await client.call('listClusters', { query: { asOf } });
  if (!/^\d+$/.test(asOf)) return { clusters, time: Date.parse(asOf) };
  const { events } = await client.call('listEvents', {
    query: { after: Math.max(0, position - 1), limit: 1 },
  });
  return { clusters, time: Date.parse(events[0]?.time ?? '') };
}

function PastFleet({ asOf }: { asOf: string }): ReactNode {
  const { client } = useSession();
  const query = useQuery({
    queryKey: ['past', asOf],
    queryFn: () => readPast(client, asOf),
    staleTime: 'static',
  });
  return (
    <Page title="Fleet" beside={<a href={href('/')}>Back to now</a>}>
      <Loaded query={query}>
        {({ clusters, time }) => (
          <PastContext value={time}>
            <p className="notice">
              The fleet as it stood at {/^\d+$/.test(asOf) && `position ${asOf}, `}
              {fullTime(time)}.
            </p>
            {clusters.length > 0 ? (
              <Overview clusters={clusters} />
            ) : (
              <Empty>No cluster was registered then.</Empty>
            )}
          </PastContext>
        )}
      </Loaded>
    </Page>
  );
}

function Verdict({ clusters }: { clusters: LoggedCluster[] }): ReactNode {
  const standings = clusters.map(standingOf).filter((standing) => standing !== 'healthy');
  if (standings.length === 0) return <Status tone="good">Every cluster is healthy</Status>;
  return (
    <Status tone={standings.includes('down') ? 'bad' : 'unsure'}>
      {counted(standings.length, 'cluster')} {standings.length === 1 ? 'needs' : 'need'} attention
    </Status>
  );
}

function PresentFleet(): ReactNode {
  const { clusters, lostSince } = use(FleetContext);
  const mayEdit = useHasRole('editor');
  const beside = clusters?.[0] && (
    <>
      {!lostSince && <Verdict clusters={clusters} />}
      {clusters.some(({ provider }) => provider === 'simulated') && (
        <span className="label">Simulated clusters</span>
      )}
    </>
  );
  return (
    <Page title="Fleet" beside={beside} actions={mayEdit && <RegisterDialog />}>
      <Loaded query={{ data: clusters }}>
        {(shown) => (
          <>
            {shown.length > 0 && <Attention clusters={shown} />}
            {shown.length > 0 ? <Overview clusters={shown} /> : <FirstCluster />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

export function FleetPage(): ReactNode {
  const [asOf] = useParam('asOf');
  return asOf ? <PastFleet asOf={asOf} /> : <PresentFleet />;
}
