import { useQuery } from '@tanstack/react-query';
import { use, useMemo, type ReactNode } from 'react';
import {
  conditionOf,
  gpusOf,
  healthOf,
  inVersionRange,
  parseSelector,
  versionRangeSchema,
  warningsOf,
  type Health,
  type LoggedCluster,
} from 'rollcall/client';
import { FleetContext } from '../live-fleet.ts';
import { Field } from '../parts/fields.tsx';
import { Empty, Loaded, Page, Problem } from '../parts/page.tsx';
import { count, fullTime, HealthStatus } from '../parts/values.tsx';
import { href, useParam } from '../route.ts';
import { useHasRole, useSession } from '../session.ts';
import { FleetTable } from './fleet-table.tsx';
import { RegisterDialog } from './register-dialog.tsx';

const worstFirst: Health[] = ['down', 'unknown', 'degraded', 'healthy'];
/** Each tile's value of `ready` in the URL. */
const params: Record<Health, string> = {
  down: 'False',
  unknown: 'Unknown',
  degraded: 'Degraded',
  healthy: 'True',
};

function unhealthyFirst(clusters: LoggedCluster[]): LoggedCluster[] {
  return clusters
    .map((cluster) => ({
      cluster,
      rank: 2 * worstFirst.indexOf(healthOf(cluster)) - Math.sign(warningsOf(cluster).length),
    }))
    .sort((one, other) => one.rank - other.rank || (one.cluster.name < other.cluster.name ? -1 : 1))
    .map(({ cluster }) => cluster);
}

function narrow(
  clusters: LoggedCluster[],
  search: string,
  selector: string,
): { found: LoggedCluster[]; error?: Error } {
  const text = search.trim().toLowerCase();
  const isRange = versionRangeSchema.safeParse(text).success;
  const found = clusters.filter(
    ({ name, provider, endpoint, kubernetesVersion }) =>
      !text ||
      (isRange && inVersionRange(kubernetesVersion, text)) ||
      [name, provider, endpoint, kubernetesVersion].some((field) =>
        field.toLowerCase().includes(text),
      ),
  );
  try {
    const selects = parseSelector(selector);
    return { found: found.filter(({ labels }) => selects(labels)) };
  } catch (error) {
    return { found, error: error instanceof Error ? error : undefined };
  }
}

function Overview({ clusters }: { clusters: LoggedCluster[] }): ReactNode {
  const [search, setSearch] = useParam('search');
  const [selector, setSelector] = useParam('selector');
  const [ready, setReady] = useParam('ready');
  const [failing, setFailing] = useParam('failing');
  const sorted = useMemo(
    () =>
      unhealthyFirst(
        clusters.filter((one) => !failing || conditionOf(one, failing)?.status === 'False'),
      ),
    [clusters, failing],
  );
  const { found, error } = useMemo(
    () => narrow(sorted, search, selector),
    [sorted, search, selector],
  );
  const having = (param: string): LoggedCluster[] =>
    found.filter((cluster) => params[healthOf(cluster)] === param);
  const total = (of: (cluster: LoggedCluster) => number | null): string =>
    count(found.reduce((sum, one) => sum + (of(one) ?? 0), 0));
  const rows = ready ? having(ready) : found;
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
        {worstFirst.map((health) => (
          <button
            key={health}
            className="card"
            aria-pressed={ready === params[health]}
            onClick={() => setReady(ready === params[health] ? '' : params[health])}
          >
            <strong>{count(having(params[health]).length)}</strong> <HealthStatus health={health} />
          </button>
        ))}
        <div className="card">
          <strong>{total(({ nodes }) => nodes)}</strong> Nodes
        </div>
        <div className="card">
          <strong>{total(gpusOf)}</strong> GPUs
        </div>
      </div>
      <div className="card">
        <div className="filters" role="search">
          <Field
            label="Search"
            type="search"
            placeholder="Name, provider, address or version (<1.34)"
            value={search}
            onChange={({ target }) => setSearch(target.value)}
          />
          <Field
            label="Label selector"
            type="search"
            placeholder="env=prod,tier in (a,b)"
            value={selector}
            onChange={({ target }) => setSelector(target.value)}
          />
          <p className="note" role="status">
            {count(rows.length)} of {count(clusters.length)}
          </p>
        </div>
        <Problem error={error} />
        {rows.length > 0 ? <FleetTable clusters={rows} /> : <Empty>No clusters match.</Empty>}
      </div>
    </>
  );
}

export function FleetPage(): ReactNode {
  const { client } = useSession();
  const { clusters } = use(FleetContext);
  const mayEdit = useHasRole('editor');
  const [asOf] = useParam('asOf');
  const past = useQuery({
    queryKey: ['past', asOf],
    queryFn: async (): Promise<LoggedCluster[]> =>
      (await client.call('listClusters', { query: { asOf } })).clusters,
    enabled: asOf !== '',
    staleTime: 'static',
  });
  const simulated = clusters?.some(({ provider }) => provider === 'simulated');
  const empty = asOf ? (
    <Empty>No cluster was registered then.</Empty>
  ) : (
    <Empty command="npx rollcall cluster add">
      No clusters yet. This adds your kubeconfig’s current context:
    </Empty>
  );
  return (
    <Page
      title="Fleet"
      beside={simulated && <span className="label">Simulated clusters</span>}
      actions={mayEdit && !asOf && <RegisterDialog />}
    >
      {asOf && (
        <p className="notice">
          The fleet as it stood at {/^\d+$/.test(asOf) ? `position ${asOf}` : fullTime(asOf)}.{' '}
          <a href={href('/')}>Back to now</a>
        </p>
      )}
      <Loaded query={asOf ? past : { data: clusters }}>
        {(shown) =>
          shown.length > 0 ? <Overview clusters={shown} /> : <div className="card">{empty}</div>
        }
      </Loaded>
    </Page>
  );
}
