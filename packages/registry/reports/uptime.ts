import { sql } from 'kysely';
import { type Labels, parseSelector, type Period, RollcallError, type Uptime } from '#contract';
import { type Entry, positionAt, readEntries, readLatest, scanEntries } from '#events';
import { unknownCluster } from '../clusters/queries.ts';
import { parseEntry } from '../store/events.ts';
import type { Store } from '../store/parts.ts';
import { computeUptime, type StatusChange } from './compute-uptime.ts';

const DEFAULT_PERIOD_MS = 30 * 24 * 3_600_000;

function toStatusChange(entry: Entry): StatusChange {
  const { type, time, data } = parseEntry(entry);
  if (type !== 'ClusterConditionChanged')
    return { time: Date.parse(time), status: null, reason: '' };
  return { time: Date.parse(data.lastTransitionTime), status: data.status, reason: data.reason };
}

/** Reads past the end of the period too, because staleness is recorded after the time that it dates from. */
async function uptimeOf(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  org: string,
  names: string[],
  period: Period,
): Promise<Uptime[]> {
  const end = period.until ? Date.parse(period.until) : clock.now();
  const until = Math.min(end, clock.now());
  const since = Math.max(0, period.since ? Date.parse(period.since) : until - DEFAULT_PERIOD_MS);
  if (period.since && period.until && period.since > period.until) {
    throw new RollcallError('invalid_request', 'since must not lie after until.');
  }

  const history = new Map(
    names.map((name) => [name, [] as (StatusChange & { position: number })[]]),
  );
  const collect = (entries: Entry[]): void => {
    for (const entry of entries)
      history
        .get(entry.subject ?? '')
        ?.push({ ...toStatusChange(entry), position: entry.position });
  };
  const subject = names.length === 1 ? names[0] : undefined;
  const position = await positionAt(db, org, new Date(since));
  collect(await readLatest(db, org, { subjects: names, topics: ['Ready'], position }));
  for await (const page of scanEntries(db, org, { subject, topic: 'Ready', after: position }))
    collect(page);
  for await (const page of scanEntries(db, org, {
    subject,
    topic: '',
    types: ['ClusterDeregistered'],
  }))
    collect(page);

  return [...history].map(([name, found]) =>
    computeUptime(
      name,
      found.sort((one, other) => one.position - other.position),
      since,
      until,
    ),
  );
}

/** A name that was removed still has its past. */
export async function clusterUptime(
  parts: Store,
  org: string,
  name: string,
  period: Period,
): Promise<Uptime> {
  const known = await readEntries(parts.db, org, { subject: name, limit: 1 });
  const read = (): Promise<Uptime[]> => uptimeOf(parts, org, [name], period);
  const [uptime] = known.length > 0 ? await parts.limiters.reads.run(org, read) : [];
  if (!uptime) throw unknownCluster(name);
  return uptime;
}

export function fleetUptime(
  parts: Store,
  org: string,
  { selector = '', ...period }: Period & { selector?: string },
): Promise<Uptime[]> {
  return parts.limiters.reads.run(org, async () => {
    const selects = parseSelector(selector);
    const rows = await parts.db
      .selectFrom('clusters')
      .select(['name', sql<Labels>`state -> 'labels'`.as('labels')])
      .where('org', '=', org)
      .orderBy('name')
      .execute();
    const names = rows.filter(({ labels }) => selects(labels)).map(({ name }) => name);
    return uptimeOf(parts, org, names, period);
  });
}
