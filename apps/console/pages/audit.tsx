import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { eventTypes, type RollcallClient } from 'rollcall/client';
import { save } from '../download.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Events } from '../parts/events.tsx';
import { Choice, Field, Form, type Fields } from '../parts/fields.tsx';
import { Page, Problem } from '../parts/page.tsx';
import { href, replaceRoute, useRoute } from '../route.ts';
import { useSession } from '../session.ts';

const FILTERS = ['cluster', 'type', 'actor', 'since', 'until'];

/** A time as the person typed it, in UTC. */
const inUtc = (local?: string): string | undefined =>
  local ? (new Date(local).toJSON() ?? local) : undefined;

async function exportLog(client: RollcallClient, org: string): Promise<void> {
  const parts: BlobPart[] = [];
  for await (const bytes of client.exportAudit()) parts.push(new Blob([bytes.slice()]));
  save(`rollcall-${org}.jsonl`, parts);
}

async function saveHead(client: RollcallClient, org: string): Promise<void> {
  const head = await client.call('getAuditHead', {});
  save(`rollcall-${org}-head-${head.position}.json`, [JSON.stringify(head, null, 2)]);
}

function visitPast(field: Fields): void {
  location.hash = href('/', { asOf: inUtc(field('time')) });
}

const applyFilters = (field: Fields): void =>
  replaceRoute(href('/audit', Object.fromEntries(FILTERS.map((name) => [name, field(name)]))));

export function AuditPage(): ReactNode {
  const { client, caller } = useSession();
  const { query } = useRoute();
  const download = useMutation({
    mutationFn: (work: typeof exportLog) => work(client, caller.org),
  });
  const [cluster, type, actor, since, until] = FILTERS.map((name) => query.get(name) ?? undefined);
  const actions = (
    <>
      <Dialog opener="Fleet at a time" title="The fleet as it stood" verb="Show" submit={visitPast}>
        <Field label="Local time" name="time" type="datetime-local" step={1} required />
      </Dialog>
      <button onClick={() => download.mutate(saveHead)}>Signed head</button>
      <button onClick={() => download.isPending || download.mutate(exportLog)}>
        {download.isPending ? 'Exporting…' : 'Export log'}
      </button>
    </>
  );
  return (
    <Page title="Audit" actions={actions}>
      <Problem error={download.error} />
      <div className="card">
        <Form className="filters" role="search" onFields={applyFilters}>
          <Field label="Cluster" name="cluster" defaultValue={cluster} />
          <Choice
            label="Event"
            name="type"
            defaultValue={type}
            options={[['', 'Any'], ...eventTypes]}
          />
          <Field label="Actor" name="actor" placeholder="token:ci" defaultValue={actor} />
          <Field label="From" name="since" type="datetime-local" defaultValue={since} />
          <Field label="To" name="until" type="datetime-local" defaultValue={until} />
          <button>Filter</button>
        </Form>
        <Events filter={{ cluster, type, actor, since: inUtc(since), until: inUtc(until) }} />
      </div>
    </Page>
  );
}
