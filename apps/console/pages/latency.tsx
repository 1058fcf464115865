import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Heartbeat } from 'rollcall/client';
import { Empty, Loaded, Section } from '../parts/page.tsx';
import { Age, Status } from '../parts/values.tsx';
import { useSession } from '../session.ts';

const ROUNDS = 120;

/**
 * Draws the latency of `rounds`, given oldest first. A failed round is a vertical mark, and breaks
 * the line.
 */
function Chart({ rounds }: { rounds: Heartbeat[] }): ReactNode {
  const first = rounds[0];
  const last = rounds.at(-1);
  if (!first || !last) return <Empty>No recent rounds. Is a prober running?</Empty>;
  const latencies = rounds
    .filter(({ ok }) => ok)
    .map(({ latencyMs }) => latencyMs)
    .sort((one, other) => one - other);
  const most = Math.max(1, ...latencies);
  const start = Date.parse(first.time);
  const x = ({ time }: Heartbeat): number =>
    (100 * (Date.parse(time) - start)) / (Date.parse(last.time) - start || 1);
  const line = rounds.map((round, index) =>
    round.ok
      ? `${rounds[index - 1]?.ok ? 'L' : 'M'}${x(round)} ${100 - (95 * round.latencyMs) / most}h0`
      : '',
  );
  const marks = rounds.filter(({ ok }) => !ok).map((round) => `M${x(round)} 0V100`);
  return (
    <>
      <svg
        className="chart latency"
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        role="img"
        aria-label="Latency of recent rounds; the figures follow."
      >
        <path className="failures" d={marks.join('')} />
        <path d={line.join('')} />
      </svg>
      <p className="axis">
        <Age time={first.time} /> <Age time={last.time} />
      </p>
      <p className="figures">
        {latencies.length > 0 && (
          <span>
            Median {latencies[Math.floor(latencies.length / 2)]} ms, highest {latencies.at(-1)} ms
          </span>
        )}
        {marks.length > 0 && (
          <Status tone="bad">
            {marks.length} of {rounds.length} rounds failed
          </Status>
        )}
      </p>
    </>
  );
}

export function Latency({ name }: { name: string }): ReactNode {
  const { client } = useSession();
  const query = useQuery({
    queryKey: ['heartbeats', name],
    queryFn: () => client.call('listHeartbeats', { name, query: { limit: ROUNDS } }),
    // Heartbeats are not in the log, so they are polled. Events do not trigger a refetch, because a
    // cluster that has just been removed has no heartbeats to ask for.
    refetchInterval: 5000,
    staleTime: 'static',
    gcTime: 0,
  });
  return (
    <Section title="Latency">
      <Loaded query={query}>
        {({ heartbeats }) => <Chart rounds={heartbeats.toReversed()} />}
      </Loaded>
    </Section>
  );
}
