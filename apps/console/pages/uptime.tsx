import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import {
  formatSpan,
  parseDuration,
  type ConditionState,
  type LoggedCluster,
} from 'rollcall/client';
import { Loaded, Section } from '../parts/page.tsx';
import { fullTime, useNow } from '../parts/times.tsx';
import { counted, readiness, Status, stateColours } from '../parts/values.tsx';
import { useSession } from '../session.ts';

const PERIODS = ['1h', '24h', '7d', '30d'];
const BARS = 60;
/** A bar's height in percent for each status, so that the strip can be read without colour. */
const HEIGHTS = { True: 40, Unknown: 70, False: 100 };

/** The worst status that Ready had between two times. `transitions` are oldest first. */
function worstBetween(
  transitions: ConditionState[],
  from: number,
  to: number,
): ConditionState | undefined {
  const before = (time: number) =>
    transitions.findLastIndex(({ lastTransitionTime }) => Date.parse(lastTransitionTime) <= time);
  const within = transitions.slice(Math.max(0, before(from)), before(to) + 1);
  return within.toSorted((one, other) => HEIGHTS[other.status] - HEIGHTS[one.status])[0];
}

function Strip({
  transitions,
  since,
  until,
}: {
  transitions: ConditionState[];
  since: number;
  until: number;
}): ReactNode {
  const width = (until - since) / BARS;
  return (
    <svg
      className="chart strip"
      role="img"
      aria-label="Ready over the period. Taller bars are trouble; the figures follow."
    >
      {Array.from({ length: BARS }, (_, index) => {
        const from = since + index * width;
        const transition = worstBetween(transitions, from, from + width);
        const height = transition ? HEIGHTS[transition.status] : 8;
        return (
          <rect
            key={index}
            className={transition && stateColours[transition.status]}
            rx={2}
            x={`${(100 * index) / BARS}%`}
            width={`${75 / BARS}%`}
            y={`${100 - height}%`}
            height={`${height}%`}
          >
            <title>{`${fullTime(from)}: ${transition ? `${readiness[transition.status]} (${transition.reason})` : 'no record'}`}</title>
          </rect>
        );
      })}
    </svg>
  );
}

export function Uptime({
  cluster: { name, uid, registered },
}: {
  cluster: LoggedCluster;
}): ReactNode {
  const { client } = useSession();
  const [period, setPeriod] = useState('24h');
  const now = Math.max(useNow(), Date.parse(registered));
  const startAt = (time: number): number =>
    Math.max(time - parseDuration(period), Date.parse(registered));
  const query = useQuery({
    queryKey: ['uptime', uid, period],
    refetchInterval: 5000,
    async queryFn() {
      const [figures, { events }] = await Promise.all([
        client.call('getUptime', {
          name,
          query: { since: new Date(startAt(Date.now())).toISOString() },
        }),
        client.call('listEvents', {
          query: { cluster: name, type: 'ClusterConditionChanged', order: 'desc', limit: 1000 },
        }),
      ]);
      const transitions = events.flatMap(({ type, data }) =>
        type === 'ClusterConditionChanged' && data.type === 'Ready' ? data : [],
      );
      return { ...figures, transitions: transitions.reverse() };
    },
  });
  const choices = PERIODS.map((one) => (
    <button
      key={one}
      className="quiet"
      aria-pressed={one === period}
      onClick={() => setPeriod(one)}
    >
      {one}
    </button>
  ));
  return (
    <Section title="Uptime" actions={choices}>
      <Loaded query={query}>
        {({ transitions, uptime, outages, downSeconds, unknownSeconds }) => (
          <>
            <Strip transitions={transitions} since={startAt(now)} until={now} />
            <p className="axis">
              <span>{formatSpan(now - startAt(now))} ago</span> <span>now</span>
            </p>
            <p className="figures">
              <Status tone={uptime === null ? 'unsure' : 'good'}>
                {uptime === null ? '–' : `${(Math.floor(uptime * 1e4) / 100).toFixed(2)}%`} up
              </Status>
              {outages.length > 0 && (
                <Status tone="bad">
                  {formatSpan(downSeconds * 1000)} down in {counted(outages.length, 'outage')}
                </Status>
              )}
              {unknownSeconds > 0 && (
                <Status tone="unsure">{formatSpan(unknownSeconds * 1000)} unknown</Status>
              )}
            </p>
          </>
        )}
      </Loaded>
    </Section>
  );
}
