// What needs somebody now, and does not show in any one cluster's row.
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import {
  type Alert,
  ANY_CONDITION,
  describeFailure,
  type LoggedCluster,
  parseSelector,
  type Subscription,
} from 'rollcall/client';
import { describeNames } from '../parts/cluster-fields.tsx';
import { Problem } from '../parts/page.tsx';
import { describeError, inConsoleWords } from '../parts/refusal.ts';
import { Age } from '../parts/times.tsx';
import { counted } from '../parts/values.tsx';
import { orgQuery } from '../queries.ts';
import { href } from '../route.ts';
import { useSession } from '../session.ts';

function Blindness({ clusters }: { clusters: LoggedCluster[] }): ReactNode {
  const blind = clusters
    .flatMap(({ conditions }) => conditions.find((condition) => condition.blind) ?? [])
    .sort((one, other) => (one.lastTransitionTime < other.lastTransitionTime ? -1 : 1));
  const [first, latest] = [blind[0], blind.at(-1)];
  return (
    first &&
    latest && (
      <p className="problem">
        <strong>Rollcall is blind to {counted(blind.length, 'cluster')}.</strong> This began{' '}
        <Age time={first.lastTransitionTime} />. {inConsoleWords(latest.message)}
      </p>
    )
  );
}

const OrgAlert = ({ source, location, condition, message, since }: Alert): ReactNode => (
  <p className="problem">
    <strong>
      {describeFailure(condition)}:{' '}
      {source ? <a href={href('/sources')}>{source}</a> : `from ${location}`}.
    </strong>{' '}
    This began <Age time={since} />. {inConsoleWords(message)}
  </p>
);

function OrgAlerts(): ReactNode {
  const { client } = useSession();
  const { data, failureReason } = useQuery({
    ...orgQuery,
    queryKey: ['alerts', 'of the org'],
    queryFn: async () =>
      (await client.call('listAlerts', {})).alerts.filter(
        ({ source, location }) => source ?? location,
      ),
  });
  return (
    <>
      <Problem
        error={failureReason && `The alerts cannot be read. ${describeError(failureReason)}`}
      />
      {data?.map((alert) => (
        <OrgAlert key={`${alert.source} ${alert.location} ${alert.condition}`} {...alert} />
      ))}
    </>
  );
}

const hearsOutages = ({ types, conditions }: Subscription): boolean =>
  types.length > 0
    ? types.includes('ClusterConditionChanged')
    : conditions.some((type) => type === 'Ready' || type === ANY_CONDITION);

function Unheard({ clusters }: { clusters: LoggedCluster[] }): ReactNode {
  const { client } = useSession();
  const { data } = useQuery({
    ...orgQuery,
    queryKey: ['subscriptions', 'of the org'],
    queryFn: () => client.call('listSubscriptions', {}),
  });
  if (!data) return null;
  const failing = data.subscriptions.filter(({ status }) => status.state !== 'ok');
  const selectors = data.subscriptions
    .filter(hearsOutages)
    .map(({ selector }) => parseSelector(selector));
  const unheard = clusters.filter(
    ({ ephemeral, labels }) => !ephemeral && !selectors.some((selects) => selects(labels)),
  );
  return (
    <>
      {failing.length > 0 && (
        <p className="problem">
          <strong>
            Alerts may not arrive:{' '}
            {failing.map(({ name, status }) => `${name} is ${status.state}`).join(', ')}.
          </strong>{' '}
          <a href={href('/alerts')}>See the subscriptions.</a>
        </p>
      )}
      {unheard.length > 0 && (
        <p className="note">
          Nobody is told of an outage of {describeNames(unheard)}.{' '}
          <a href={href('/alerts')}>Add a subscription.</a>
        </p>
      )}
    </>
  );
}

export const Attention = ({ clusters }: { clusters: LoggedCluster[] }): ReactNode => (
  <>
    <Blindness clusters={clusters} />
    <OrgAlerts />
    <Unheard clusters={clusters} />
  </>
);
