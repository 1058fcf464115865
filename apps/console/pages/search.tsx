import { useMemo, useState, type ReactNode } from 'react';
import {
  type MergedRow,
  type MergedTable,
  parseInput,
  type SearchOptions,
  searchQuerySchema,
} from 'rollcall/client';
import { type LiveSearch, useLiveSearch } from '../live-search.ts';
import { Field } from '../parts/fields.tsx';
import { type Fields, Form, FormProblem } from '../parts/form.tsx';
import { Empty, Page, Problem, Section } from '../parts/page.tsx';
import { PagedTable } from '../parts/table.tsx';
import { ClusterLink, count, Status } from '../parts/values.tsx';
import { href, useRoute } from '../route.ts';
import { useSession } from '../session.ts';

/** Each field's name in the API and in the URL, its label and its placeholder. */
const FIELDS = [
  ['resource', 'Resource', 'pods'],
  ['selector', 'Cluster labels', 'env=prod'],
  ['namespace', 'Namespace', 'All'],
  ['name', 'Name', 'Any'],
  ['labelSelector', 'Object labels', 'app=web'],
  ['fieldSelector', 'Fields', 'status.phase=Failed'],
  ['image', 'Image contains', 'log4j'],
] as const;

function Outcome({ search, resource }: { search: LiveSearch; resource: string }): ReactNode {
  const { state, tally } = search;
  const { asked, finished } = tally.progress;
  const found = `${count(tally.found)} found`;
  if (state === 'running')
    return `${found} so far, in ${count(finished)} of ${count(asked)} clusters…`;
  if (state === 'stopped')
    return (
      asked > 0 && (
        <Status tone="unsure">{found}. It was stopped, so the result is incomplete.</Status>
      )
    );
  const refusal = tally.refusal(resource);
  if (refusal) return <Status tone="bad">{refusal}</Status>;
  const notes = tally.notes(resource).join(' ');
  return (
    <Status tone={tally.warning ? 'unsure' : 'good'}>
      {found}. {tally.warning ?? `Every cluster answered (${count(asked)}).`} {notes}
    </Status>
  );
}

function columnsOf({
  columns,
  hasNamespace,
}: MergedTable): Record<string, (row: MergedRow) => ReactNode> {
  const own = columns.map((name, index) => {
    // A resource may have columns of these names too.
    const heading = ['Cluster', 'Namespace'].includes(name) ? `Its ${name.toLowerCase()}` : name;
    return [heading, ({ cells }: MergedRow) => cells[index]] as const;
  });
  return {
    Cluster: ({ cluster }) => <ClusterLink name={cluster} />,
    ...(hasNamespace && { Namespace: ({ namespace }) => namespace }),
    ...Object.fromEntries(own),
  };
}

function Results({ query }: { query: SearchOptions }): ReactNode {
  const [search, stop] = useLiveSearch(useSession().client, query);
  const { state, table, tally, error } = search;
  return (
    <>
      <Section
        title="Results"
        actions={state === 'running' && <button onClick={stop}>Stop</button>}
      >
        <Problem error={error} />
        <p role="status">
          <Outcome search={search} resource={query.resource} />
        </p>
        {tally.found > table.rows.length && (
          <p className="notice">
            Only the first {count(table.rows.length)} are kept here. Narrow the search, or use{' '}
            <code>rollcall get</code>.
          </p>
        )}
        <div className="results">
          <PagedTable
            items={table.rows}
            keyOf={({ cluster, namespace, name }) => `${cluster} ${namespace} ${name}`}
            columns={columnsOf(table)}
          />
        </div>
      </Section>
      {tally.failures.length > 0 && (
        <Section title="Did not answer">
          <PagedTable
            items={tally.failures}
            keyOf={({ cluster }) => cluster}
            columns={{
              Cluster: ({ cluster }) => <ClusterLink name={cluster} />,
              Error: (failure) => failure.error,
            }}
          />
        </Section>
      )}
    </>
  );
}

function queryOf(text: string): SearchOptions | undefined {
  const params = new URLSearchParams(text);
  const resource = params.get('resource');
  const given = FIELDS.map(([name]) => [name, params.get(name) || undefined] as const);
  return resource ? { ...Object.fromEntries(given), resource, columns: 'default' } : undefined;
}

export function SearchPage(): ReactNode {
  const { query: params } = useRoute();
  const text = String(params);
  const query = useMemo(() => queryOf(text), [text]);
  const [repeats, setRepeats] = useState(0);
  function submit(field: Fields): void {
    const typed = Object.fromEntries(FIELDS.map(([name]) => [name, field(name) || undefined]));
    parseInput(searchQuerySchema, typed, 'search');
    const target = href('/search', typed);
    if (location.hash === target) setRepeats(repeats + 1);
    else location.hash = target;
  }
  return (
    <Page title="Search">
      <div className="card">
        <Form key={text} className="filters" role="search" onFields={submit}>
          {FIELDS.map(([name, label, placeholder]) => (
            <Field
              key={name}
              {...{ name, label, placeholder }}
              required={name === 'resource'}
              defaultValue={params.get(name) ?? (name === 'resource' ? 'pods' : '')}
            />
          ))}
          <button className="primary">Search</button>
          <FormProblem />
        </Form>
        {!query && (
          <Empty command="npx rollcall get pods -A --image log4j">
            A search asks the clusters now, with your gateway rights, and is recorded as access. In
            a terminal:
          </Empty>
        )}
      </div>
      {query && <Results key={`${repeats} ${text}`} query={query} />}
    </Page>
  );
}
