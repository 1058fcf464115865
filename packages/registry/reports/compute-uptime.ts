import type { ConditionStatus, Uptime } from '#contract';

/** Ready from a time on. Its status is null while the name is not registered. */
export interface StatusChange {
  time: number;
  status: ConditionStatus | null;
  reason: string;
}

const iso = (time: number): string => new Date(time).toISOString();

/** Sums up one name's turns, oldest first, within a period. An outage keeps its first reason. */
export function computeUptime(
  name: string,
  history: StatusChange[],
  since: number,
  until: number,
): Uptime {
  const changes = history.filter((change, index) => change.status !== history[index - 1]?.status);
  const spent = { True: 0, False: 0, Unknown: 0 };
  const outages: Uptime['outages'] = [];
  changes.forEach(({ time, status, reason }, index) => {
    const next = changes[index + 1]?.time ?? Infinity;
    const [start, end] = [Math.max(time, since), Math.min(next, until)];
    if (status === null || end <= start) return;
    spent[status] += end - start;
    if (status === 'False')
      outages.push({ start: iso(start), end: next > until ? null : iso(end), reason });
  });
  const known = spent.True + spent.False;
  return {
    name,
    uptime: known > 0 ? spent.True / known : null,
    unknownSeconds: spent.Unknown / 1000,
    downSeconds: spent.False / 1000,
    outages,
  };
}
