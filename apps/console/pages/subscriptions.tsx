import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { ANY_CONDITION, type Subscription } from 'rollcall/client';
import { Dialog, ViewDialog } from '../parts/dialog.tsx';
import { Empty, Loaded, Section } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { count, Status } from '../parts/values.tsx';
import { useHasRole, useSession } from '../session.ts';
import { Deliveries, DELIVERY_POLL_MS } from './deliveries.tsx';
import { SigningSecret, SubscriptionDialog } from './subscription-dialog.tsx';

/** Only a receiver whose last attempt succeeded is green. */
function State({ status: { state, failures, lastSuccess } }: Subscription): ReactNode {
  if (state !== 'ok') return <Status tone="bad">{state}</Status>;
  if (failures > 0) return <Status tone="unsure">last attempt failed</Status>;
  return lastSuccess ? <Status tone="good">ok</Status> : <Status tone="unsure">untested</Status>;
}

function AdminControls({ subscription }: { subscription: Subscription }): ReactNode {
  const { client } = useSession();
  const { name, kind, disabled } = subscription;
  async function test(): Promise<ReactNode> {
    const { lastError } = await client.call('testSubscription', { name });
    return (
      <p role="status">
        <Status tone={lastError ? 'bad' : 'good'}>
          {lastError ? `The test failed: ${lastError}` : 'Test delivered'}
        </Status>
      </p>
    );
  }
  async function rotate(): Promise<ReactNode> {
    const { secret } = await client.call('rotateSubscriptionSecret', { name });
    return secret && <SigningSecret secret={secret} />;
  }
  const toggle = disabled ? 'Enable' : 'Disable';
  return (
    <>
      <Dialog opener="Test" title={`Test ${name}`} verb="Send test" submit={test}>
        <p>Its receiver gets one message now, which may page somebody.</p>
      </Dialog>
      <SubscriptionDialog given={subscription} />
      <Dialog
        opener={toggle}
        title={`${toggle} ${name}?`}
        verb={`${toggle} subscription`}
        submit={() => client.call('updateSubscription', { name, body: { disabled: !disabled } })}
      >
        <p>
          {disabled
            ? 'The deliveries that wait are sent at once.'
            : 'Its deliveries wait until it is enabled again.'}
        </p>
      </Dialog>
      {kind === 'webhook' && (
        <Dialog
          opener="New secret"
          title={`Give ${name} a new signing secret`}
          verb="Create secret"
          submit={rotate}
        >
          <p>For 24 hours, each request is signed with the old secret too.</p>
        </Dialog>
      )}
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
    refetchInterval: DELIVERY_POLL_MS,
  });
  const controls = (subscription: Subscription): ReactNode => (
    <div className="actions">
      <ViewDialog opener="Deliveries" title={`Deliveries to ${subscription.name}`}>
        <Deliveries name={subscription.name} />
      </ViewDialog>
      {isAdmin && <AdminControls subscription={subscription} />}
    </div>
  );
  return (
    <Section title="Subscriptions" actions={isAdmin && <SubscriptionDialog />}>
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
              State: (subscription) => <State {...subscription} />,
              Hears: describeScope,
              Delay: (subscription) => subscription.types.length === 0 && subscription.for,
              'Keeps firing': ({ types, keepFiringFor }) => types.length === 0 && keepFiringFor,
              Pending: ({ status }) => count(status.pending),
              Error: ({ status }) => status.lastError,
              Actions: controls,
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}
