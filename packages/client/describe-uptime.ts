import { formatLabels, labelValue, type Uptime, type UptimeGroup } from '#contract';

/** A ratio in percent. It is rounded down, so that no outage is rounded away. */
export const percentOf = (ratio: number | null): number | null =>
  ratio === null ? null : Math.floor(Math.round(ratio * 1e14) / 1e9) / 1e3;

export const formatPercent = (ratio: number | null): string | undefined =>
  percentOf(ratio)?.toFixed(3).concat('%');

type Seconds = Pick<Uptime, 'downSeconds' | 'unknownSeconds' | 'maintenanceSeconds'>;

/** A group with the summed times of its clusters, which show how much its ratios rest on. */
export type GroupTotals = UptimeGroup & Seconds;

export function withTotals(groups: UptimeGroup[], rows: Uptime[], label: string): GroupTotals[] {
  const none = { downSeconds: 0, unknownSeconds: 0, maintenanceSeconds: 0 };
  const totals = new Map(groups.map((group) => [group.value, { ...group, ...none }]));
  for (const row of rows) {
    const group = totals.get(labelValue(row.labels, label) ?? null);
    if (!group) continue;
    group.downSeconds += row.downSeconds;
    group.unknownSeconds += row.unknownSeconds;
    group.maintenanceSeconds += row.maintenanceSeconds;
  }
  return [...totals.values()];
}

type CsvColumns<Item> = Record<string, (item: Item) => string | number | null | undefined>;

const figureColumns: CsvColumns<Uptime | GroupTotals> = {
  UPTIME_PERCENT: ({ uptime }) => percentOf(uptime),
  AVAILABILITY_PERCENT: ({ availability }) => percentOf(availability),
  DOWN_SECONDS: ({ downSeconds }) => Math.round(downSeconds),
  UNKNOWN_SECONDS: ({ unknownSeconds }) => Math.round(unknownSeconds),
  MAINTENANCE_SECONDS: ({ maintenanceSeconds }) => Math.round(maintenanceSeconds),
};

/** The columns of a report's CSV files, in plain numbers that a spreadsheet can add up. */
export const uptimeCsvColumns: CsvColumns<Uptime> = {
  NAME: ({ name }) => name,
  ...figureColumns,
  OUTAGES: ({ outages }) => outages.length,
  REMOVED: ({ removed }) => removed,
  LABELS: ({ labels }) => formatLabels(labels),
};

/** The label's key heads the first column, in lower case so that it is no other column's. */
export const groupCsvColumns = (label: string): CsvColumns<GroupTotals> => ({
  [label.toLowerCase()]: ({ value }) => value,
  CLUSTERS: ({ clusters }) => clusters,
  ...figureColumns,
});
