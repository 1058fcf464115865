import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Heartbeat } from 'rollcall/client';
import { Empty, Loaded, Section } from '../parts/page.tsx';
import { Age, useNow } from '../parts/times.tsx';
import { Status } from '../parts/values.tsx';
import { polledEvery } from '../queries.ts';
import { useSession } from '../session.ts';

const ROUNDS = 120;
/** A pause this many times the usual one between rounds is a gap in the measurements. */
const GAP_FACTOR = 2.5;

/** The longest pause between rounds that the line still bridges. */
function longestPause(rounds: Heartbeat[]): number {
  const times = rounds.map(({ time }) => Date.parse(time));
  const pauses = times.slice(1).map((time, index) => time - (times[index] ?? time));
  return GAP_FACTOR * (pauses.sort((one, other) => one - other)[(pauses.length - 1) >> 1] ?? 0);
}

/**
 * Draws the latency of `rounds`, given oldest first, up to now. A failed round is a vertical mark. It
 * breaks the line, as does a time with no rounds.
 */
function Chart({ rounds }: { rounds: Heartbeat[] }): ReactNode {
  const now = useNow();
  const first = rounds[0];
  const last = rounds.at(-1);
  if (!first || !last) return <Empty>No recent rounds. Is a prober running?</Empty>;
  const latencies = rounds
    .filter(({ ok }) => ok)
    .map(({ latencyMs }) => latencyMs)
    .sort((one, other) => one - other);
  const most = Math.max(1, ...latencies);
  const start = Date.parse(first.time);
  const width = Math.max(now, Date.parse(last.time)) - start || 1;
  const x = ({ time }: Heartbeat): number => (100 * (Date.parse(time) - start)) / width;
  const pause = longestPause(rounds);
  const follows = ({ time }: Heartbeat, before?: Heartbeat): boolean =>
    before?.ok === true && Date.parse(time) - Date.parse(before.time) <= pause;
  const line = rounds.map((round, index) =>
    round.ok
      ? `${follows(round, rounds[index - 1]) ? 'L' : 'M'}${x(round)} ${100 - (95 * round.latencyMs) / most}h0`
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
        <Age time={first.time} /> <span>now</span>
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
    ...polledEvery(5000),
  });
  return (
    <Section title="Latency">
      <Loaded query={query}>
        {({ heartbeats }) => <Chart rounds={heartbeats.toReversed()} />}
      </Loaded>
    </Section>
  );
}
