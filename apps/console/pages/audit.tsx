import type { ReactNode } from 'react';
import {
  eventQuerySchema,
  eventTypes,
  fieldError,
  parseInput,
  type RollcallClient,
} from 'rollcall/client';
import { save } from '../download.ts';
import { useAction } from '../parts/action.ts';
import { ClusterField } from '../parts/cluster-fields.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { Events } from '../parts/events.tsx';
import { Choice, Field } from '../parts/fields.tsx';
import { type Fields, Form } from '../parts/form.tsx';
import { Page, Problem } from '../parts/page.tsx';
import { localZone, toLocalInput } from '../parts/times.tsx';
import { href, useRoute } from '../route.ts';
import { useSession } from '../session.ts';

const FILTERS = ['cluster', 'type', 'actor', 'silence', 'since', 'until'];
/** "To 14:15" means up to the end of that minute. */
const REST_OF_MINUTE_MS = 59_999;

/** A local time in UTC, so that a link means the same to everybody. */
const inUtc = (local: string, laterMs = 0): string | undefined =>
  new Date(Date.parse(local) + laterMs).toJSON() ?? undefined;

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
  if (!(Date.parse(field('time')) <= Date.now()))
    throw fieldError('time', 'Choose a time that has passed.');
  location.hash = href('/', { asOf: inUtc(field('time')) });
}

function applyFilters(field: Fields): void {
  const typed = Object.fromEntries(FILTERS.map((name) => [name, field(name) || undefined]));
  const [since, until] = [inUtc(field('since')), inUtc(field('until'), REST_OF_MINUTE_MS)];
  if (since && until && until < since) throw fieldError('until', 'It lies before From.');
  const filters = { ...typed, since, until };
  parseInput(eventQuerySchema, filters, 'filter');
  location.hash = href('/audit', filters);
}

export function AuditPage(): ReactNode {
  const { client, caller } = useSession();
  const { query } = useRoute();
  const download = useAction((work: typeof exportLog) => work(client, caller.org));
  const [cluster, type, actor, silence, since, until] = FILTERS.map(
    (name) => query.get(name) || undefined,
  );
  const actions = (
    <>
      <Dialog opener="Fleet at a time" title="The fleet as it stood" verb="Show" submit={visitPast}>
        <Field label="Local time" name="time" type="datetime-local" step={1} required />
      </Dialog>
      <button onClick={() => download.run(saveHead)}>Signed head</button>
      <button onClick={() => download.run(exportLog)}>
        {download.isPending ? 'Exporting…' : 'Export log'}
      </button>
    </>
  );
  return (
    <Page
      title="Audit"
      beside={<span className="note">Times are in {localZone}.</span>}
      actions={actions}
    >
      <Problem error={download.error} />
      <div className="card">
        <Form key={String(query)} className="filters" role="search" onFields={applyFilters}>
          <ClusterField label="Cluster" name="cluster" defaultValue={cluster} />
          <Choice
            label="Event"
            name="type"
            defaultValue={type}
            options={[['', 'Any'], ...eventTypes]}
          />
          <Field label="Actor" name="actor" placeholder="ci" defaultValue={actor} />
          {silence && <Field label="Silence" name="silence" defaultValue={silence} />}
          <Field
            label="From"
            name="since"
            type="datetime-local"
            defaultValue={toLocalInput(since)}
          />
          <Field label="To" name="until" type="datetime-local" defaultValue={toLocalInput(until)} />
          <button>Filter</button>
        </Form>
        {cluster && (
          <p className="note">
            A silence is listed if it names {cluster}, and not if it covers it by a selector.
          </p>
        )}
        <Events
          filter={{
            cluster,
            type,
            actor,
            silence,
            since: since && (inUtc(since) ?? since),
            until: until && (inUtc(until) ?? until),
          }}
        />
      </div>
    </Page>
  );
}
