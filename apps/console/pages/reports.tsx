import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { type FleetVersion, parseDuration, parseInput, versionQuerySchema } from 'rollcall/client';
import { Choice, Field } from '../parts/fields.tsx';
import { type Fields, Form } from '../parts/form.tsx';
import { Empty, Loaded, Page, Section } from '../parts/page.tsx';
import { PagedTable, Table } from '../parts/table.tsx';
import { Age } from '../parts/times.tsx';
import { ClusterLink, count, Status } from '../parts/values.tsx';
import { reportQuery } from '../queries.ts';
import { href, useParam } from '../route.ts';
import { useSession } from '../session.ts';
import { Availability } from './availability.tsx';

function Support({ version: { ended, endOfLife } }: { version: FleetVersion }): ReactNode {
  if (ended) return <Status tone="bad">Ended {endOfLife}</Status>;
  return endOfLife ? <Status tone="good">Until {endOfLife}</Status> : 'No date is known';
}

function VersionChart({
  versions,
  selector,
}: {
  versions: FleetVersion[];
  selector: string;
}): ReactNode {
  const most = Math.max(...versions.map(({ clusters }) => clusters));
  return (
    <Table
      items={versions}
      keyOf={({ version, distribution }) => `${version} ${distribution}`}
      empty={<Empty>No clusters match.</Empty>}
      columns={{
        Version: ({ version, distribution }) => (
          <span>
            {version ? (
              <a href={href('/', { search: `=${version}`, selector })}>{version}</a>
            ) : (
              'Unknown'
            )}
            {distribution !== 'upstream' && ` ${distribution.toUpperCase()}`}
          </span>
        ),
        Support: (version) => <Support version={version} />,
        Count: ({ clusters, ended }) => (
          <span className={ended ? 'bar bad' : 'bar'}>
            <span style={{ width: `${(80 * clusters) / most}%` }} /> {count(clusters)}
          </span>
        ),
      }}
    />
  );
}

function Versions({ selector }: { selector: string }): ReactNode {
  const { client } = useSession();
  const query = useQuery({
    ...reportQuery,
    queryKey: ['versions', selector],
    queryFn: () => client.call('listVersions', { query: { selector } }),
  });
  return (
    <Section title="Versions">
      <Loaded query={query}>
        {({ versions }) => <VersionChart versions={versions} selector={selector} />}
      </Loaded>
    </Section>
  );
}

const HORIZONS = ['7d', '30d', '90d', '365d'];

function Expiring({ selector }: { selector: string }): ReactNode {
  const { client } = useSession();
  const [chosen, setWithin] = useParam('within');
  const within = HORIZONS.includes(chosen) ? chosen : '30d';
  const query = useQuery({
    ...reportQuery,
    queryKey: ['expiring', selector, within],
    async queryFn() {
      const expiresBefore = new Date(Date.now() + parseDuration(within)).toISOString();
      const { clusters } = await client.call('listClusters', {
        query: { selector, expiresBefore },
      });
      return clusters
        .flatMap(({ name, expiring = [] }) => expiring.map((expiry) => ({ name, ...expiry })))
        .sort((one, other) => Date.parse(one.expires) - Date.parse(other.expires));
    },
  });
  const choice = (
    <Choice
      label="Within"
      value={within}
      options={HORIZONS.map((span) => [span, `${parseInt(span)} days`])}
      onChange={({ target }) => setWithin(target.value)}
    />
  );
  return (
    <Section title="Expiring" actions={choice}>
      <Loaded query={query}>
        {(items) => (
          <PagedTable
            items={items}
            keyOf={({ name, what }) => `${name} ${what}`}
            empty={<Empty>Nothing is known to expire by then.</Empty>}
            columns={{
              Cluster: ({ name }) => <ClusterLink name={name} />,
              What: ({ what }) => what,
              Expires: ({ expires }) => <Age time={expires} ahead />,
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}

export function ReportsPage(): ReactNode {
  const [selector, setSelector] = useParam('selector');
  function submit(field: Fields): void {
    parseInput(versionQuerySchema, { selector: field('selector') }, 'filter');
    setSelector(field('selector'));
  }
  const filter = (
    <Form key={selector} className="filters" onFields={submit}>
      <Field
        label="Label selector"
        name="selector"
        placeholder="env=prod"
        defaultValue={selector}
      />
      <button>Filter</button>
    </Form>
  );
  return (
    <Page title="Reports" actions={filter}>
      <div className="pair">
        <Versions selector={selector} />
        <Expiring selector={selector} />
      </div>
      <Availability selector={selector} />
    </Page>
  );
}
