import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  type FleetUptime,
  type FleetUptimeQuery,
  type Labels,
  labelValue,
  parseSelector,
  type Period,
  type Uptime,
  type UptimeGroup,
} from '#contract';
import { listLabels, unknownCluster } from '../clusters/queries.ts';
import { chunks, groupBy } from '../collections.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import { computeUptime, ratiosOf, type Totals } from './compute-uptime.ts';
import { maintenanceFinder, readMaintenance } from './maintenance.ts';
import { type ReportPeriod, resolvePeriod } from './period.ts';
import { readGaps } from './process-runs.ts';
import { addStatuses, type History, namesRemovedAfter, readLives } from './read-history.ts';

const CLUSTERS_IN_A_TURN = 100;

type Parts = Pick<Store, 'db' | 'clock' | 'limiters'> & WithSettings;

interface Measured {
  row: Uptime;
  totals: Totals;
}

/** So that no later change of labels alters a past report. A cluster that is newer has its last. */
const labelsAt = ({ labels }: History, end: number): Labels =>
  (labels.findLast(({ time }) => time <= end) ?? labels.at(-1))?.labels ?? {};

async function measure(
  parts: Parts,
  org: string,
  histories: Map<string, History>,
  period: ReportPeriod,
): Promise<Measured[]> {
  await addStatuses(parts.db, org, histories, period);
  const gaps = await readGaps(parts, period);
  const maintenanceOf = maintenanceFinder(await readMaintenance(parts.db, org), gaps, period);
  const measured: Measured[] = [];
  const byName = [...histories].sort(([one], [other]) => (one < other ? -1 : 1));
  for (const some of chunks(byName, CLUSTERS_IN_A_TURN)) {
    for (const [name, history] of some) {
      const { statuses, labels, removed } = history;
      const { totals, figures } = computeUptime(
        statuses,
        maintenanceOf(name, labels),
        gaps,
        period,
      );
      const row = { name, labels: labelsAt(history, period.end), removed, ...figures };
      measured.push({ row, totals });
    }
    await nextTurn();
  }
  return measured;
}

const existed = ({ totals }: Measured): boolean => totals.up + totals.down + totals.unknown > 0;

/** By value, and last those without the label. */
function groupsOf(measured: Measured[], label: string): UptimeGroup[] {
  const groups = groupBy(measured.filter(existed), ({ row }) => labelValue(row.labels, label));
  return [...groups.keys()].sort().map((value) => {
    const totals = (groups.get(value) ?? []).map((one) => one.totals);
    return { value: value ?? null, clusters: totals.length, ...ratiosOf(totals) };
  });
}

/** A name that was removed still has its past. */
export function clusterUptime(
  parts: Parts,
  org: string,
  name: string,
  query: Period,
): Promise<Uptime> {
  const period = resolvePeriod(query, parts.clock.now());
  return parts.limiters.reads.run(org, async () => {
    const [measured] = await measure(parts, org, await readLives(parts.db, org, [name]), period);
    if (!measured) throw unknownCluster(name);
    return measured.row;
  });
}

/** The clusters that exist, and those that existed in the period and were removed. */
export function fleetUptime(
  parts: Parts,
  org: string,
  { selector = '', groupBy: label, ...query }: FleetUptimeQuery,
): Promise<FleetUptime> {
  const period = resolvePeriod(query, parts.clock.now());
  const selects = parseSelector(selector);
  return parts.limiters.reads.run(org, async () => {
    const { db } = parts;
    const current = await listLabels(db, org);
    const removed = await namesRemovedAfter(db, org, period.start);
    const lives = await readLives(db, org, [...current.map(({ name }) => name), ...removed]);
    const wanted = [...lives].filter(([, history]) => selects(labelsAt(history, period.end)));
    const all = await measure(parts, org, new Map(wanted), period);
    const measured = all.filter((one) => !one.row.removed || existed(one));
    return {
      clusters: measured.map(({ row }) => row),
      groups: label === undefined ? undefined : groupsOf(measured, label),
    };
  });
}
