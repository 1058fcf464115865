import { useMutation, useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import {
  ANY_CONDITION,
  type Subscription,
  type SubscriptionKind,
  subscriptionKindSchema,
  type SubscriptionRequest,
} from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import { Choice, Field, type Fields } from '../parts/fields.tsx';
import { Empty, Loaded, Section } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Age, count, Status } from '../parts/values.tsx';
import { useHasRole, useSession } from '../session.ts';

/** How often deliveries are polled. They are not in the log, so the watch does not report them. */
const REFETCH_MS = 5000;
const KINDS = subscriptionKindSchema.options;
const stateColours = {
  ok: 'good',
  delivered: 'good',
  pending: 'unsure',
  disabled: 'unsure',
  failing: 'bad',
  failed: 'bad',
} as const;

function Deliveries({ name }: { name: string }): ReactNode {
  const { client } = useSession();
  const query = useQuery({
    queryKey: ['deliveries', name],
    queryFn: () => client.call('listDeliveries', { name }),
    refetchInterval: REFETCH_MS,
  });
  return (
    <Loaded query={query}>
      {({ deliveries }) => (
        <Table
          items={deliveries}
          keyOf={({ id, replica }) => `${id} ${replica}`}
          empty={<Empty>Nothing has been sent yet.</Empty>}
          columns={{
            Queued: ({ created }) => <Age time={created} />,
            Kind: ({ kind }) => kind,
            Cluster: ({ cluster }) => cluster,
            About: ({ about }) => about,
            Status: ({ status }) => <Status tone={stateColours[status]}>{status}</Status>,
            Attempts: ({ attempts }) => attempts,
            To: ({ replica, formerReceiver }) =>
              formerReceiver ? 'Former receiver' : replica && `URL ${replica}`,
            Error: ({ lastError }) => lastError,
          }}
        />
      )}
    </Loaded>
  );
}

function Controls({ name }: { name: string }): ReactNode {
  const { client } = useSession();
  const isAdmin = useHasRole('admin');
  const test = useMutation({ mutationFn: () => client.call('testSubscription', { name }) });
  const failure = test.error?.message ?? test.data?.lastError;
  return (
    <div className="actions">
      <span role="status">
        {failure !== undefined && (
          <Status tone={failure ? 'bad' : 'good'}>{failure ?? 'Test delivered'}</Status>
        )}
      </span>
      <Dialog opener="Deliveries" title={`Deliveries to ${name}`}>
        <Deliveries name={name} />
      </Dialog>
      {isAdmin && (
        <>
          <button onClick={() => test.mutate()}>{test.isPending ? 'Sending…' : 'Test'}</button>
          <Dialog
            opener="Remove"
            look="danger"
            title={`Remove ${name}?`}
            verb="Remove subscription"
            submit={() => client.call('removeSubscription', { name })}
          >
            <p>Its receiver hears nothing more, not even the end of what fires now.</p>
          </Dialog>
        </>
      )}
    </div>
  );
}

const DESTINATION_LABELS: Partial<Record<SubscriptionKind, string>> = {
  alertmanager: 'URL of each replica, with spaces between them',
  pagerduty: 'Integration key',
};

function destinationOf(
  kind: SubscriptionKind,
  text: string,
): Pick<SubscriptionRequest, 'url' | 'urls' | 'routingKey'> {
  if (kind === 'pagerduty') return { routingKey: text };
  return kind === 'alertmanager' ? { urls: text.split(/,?\s+/) } : { url: text };
}

function SubscribeDialog(): ReactNode {
  const { client } = useSession();
  const [kind, setKind] = useState<SubscriptionKind>('webhook');
  async function submit(field: Fields): Promise<string | undefined> {
    const body = {
      name: field('name'),
      kind,
      ...destinationOf(kind, field('to')),
      conditions: field('conditions').split(','),
      selector: field('selector'),
      for: field('for'),
      keepFiringFor: field('keepFiringFor'),
    };
    return (await client.call('createSubscription', { body })).secret;
  }
  return (
    <Dialog
      opener="New subscription"
      title="Send alerts to a receiver"
      verb="Subscribe"
      submit={submit}
    >
      <Field label="Name" name="name" required />
      <Choice
        label="Kind"
        options={KINDS}
        value={kind}
        onChange={({ target }) => setKind(KINDS[target.selectedIndex] ?? kind)}
      />
      <Field label={DESTINATION_LABELS[kind] ?? 'URL'} name="to" required />
      <Choice
        label="Alert on"
        name="conditions"
        options={[
          [ANY_CONDITION, 'All conditions, present and future'],
          ['Ready,CredentialFresh', 'Only outages and credentials'],
          ['Ready', 'Only outages'],
        ]}
      />
      <Field
        label="Label selector; empty for all clusters"
        name="selector"
        placeholder="env=prod"
      />
      <Choice label="Once the trouble has lasted" name="for" options={['0s', '1m', '5m', '15m']} />
      <Choice
        key={kind}
        label="Resolve once the cluster has been well for"
        name="keepFiringFor"
        defaultValue={kind === 'webhook' ? '0s' : 'auto'}
        options={[['auto', 'auto: 5m if it flaps, else 0s'], '0s', '1m', '5m', '15m']}
      />
    </Dialog>
  );
}

const describeScope = ({ types, conditions, selector }: Subscription): string =>
  (types.length > 0 ? types : conditions).join(', ').replace(ANY_CONDITION, 'All conditions') +
  (selector && ` of ${selector}`);

export function Subscriptions(): ReactNode {
  const { client } = useSession();
  const isAdmin = useHasRole('admin');
  const query = useQuery({
    queryKey: ['subscriptions'],
    queryFn: () => client.call('listSubscriptions', {}),
    refetchInterval: REFETCH_MS,
  });
  return (
    <Section title="Subscriptions" actions={isAdmin && <SubscribeDialog />}>
      <Loaded query={query}>
        {({ subscriptions }) => (
          <Table
            items={subscriptions}
            keyOf={({ uid }) => uid}
            empty={
              <Empty command="rollcall subscription create ops --kind slack --url-file url.txt --condition '*'">
                Nobody hears of alerts yet.
              </Empty>
            }
            columns={{
              Name: ({ name }) => <strong>{name}</strong>,
              Kind: ({ kind }) => kind,
              State: ({ status: { state } }) => <Status tone={stateColours[state]}>{state}</Status>,
              Hears: describeScope,
              'Keeps firing': ({ types, keepFiringFor }) => types.length === 0 && keepFiringFor,
              Pending: ({ status }) => count(status.pending),
              Error: ({ status }) => status.lastError,
              Actions: ({ name }) => <Controls name={name} />,
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}
