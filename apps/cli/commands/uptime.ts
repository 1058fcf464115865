import { type Command, Option } from 'commander';
import {
  formatPercent,
  groupCsvColumns,
  type GroupTotals,
  uptimeCsvColumns,
  withTotals,
} from '#client';
import {
  formatSpan,
  labelKeySchema,
  monthSchema,
  parseInput,
  timeZoneSchema,
  type Uptime,
} from '#contract';
import {
  type Columns,
  type Output,
  print,
  printNote,
  printTable,
  printTableOrNote,
  showTable,
} from '#terminal';
import { connect } from '../connect.ts';
import { examples, outputOption, pastTime } from './options.ts';

const figureColumns: Columns<Uptime | GroupTotals> = {
  DOWN: ({ downSeconds }) => formatSpan(downSeconds * 1000),
  UNKNOWN: ({ unknownSeconds }) => formatSpan(unknownSeconds * 1000),
  MAINTENANCE: ({ maintenanceSeconds }) => formatSpan(maintenanceSeconds * 1000),
  AVAILABILITY: ({ availability }) => formatPercent(availability),
};

const clusterColumns = (rows: Uptime[]): Columns<Uptime> => ({
  NAME: ({ name }) => name,
  UPTIME: ({ uptime }) => formatPercent(uptime),
  OUTAGES: ({ outages }) => outages.length,
  ...figureColumns,
  ...(rows.some(({ removed }) => removed) && { REMOVED: ({ removed }) => removed }),
});

const groupColumns = (label: string): Columns<GroupTotals> => ({
  [label.toLowerCase()]: ({ value }) => (value === '' ? '<empty>' : value),
  CLUSTERS: ({ clusters }) => clusters,
  UPTIME: ({ uptime }) => formatPercent(uptime),
  ...figureColumns,
});

const outageColumns: Columns<Uptime['outages'][number]> = {
  START: ({ start }) => start,
  END: ({ end }) => end,
  REASON: ({ reason }) => reason,
};

interface Flags extends Output {
  selector?: string;
  since?: string;
  until?: string;
  month?: string;
  timeZone?: string;
  groupBy?: string;
}

async function showCluster(name: string, { output, ...query }: Flags): Promise<void> {
  if (query.selector !== undefined) throw new Error('Give a name or a selector, not both.');
  if (query.groupBy !== undefined) throw new Error('Give a name or --group-by, not both.');
  const one = await (await connect()).call('getUptime', { name, query });
  await showTable({ output }, one, uptimeCsvColumns, [one], () => {
    printTable(clusterColumns([one]), [one]);
    if (one.outages.length === 0) return;
    print('');
    printTable(outageColumns, one.outages);
  });
}

async function showFleet({ output, ...query }: Flags): Promise<void> {
  const reply = await (await connect()).call('listUptime', { query });
  const { clusters, groups = [] } = reply;
  const { groupBy: label } = query;
  if (label === undefined) {
    return showTable({ output }, reply, uptimeCsvColumns, clusters, () =>
      printTableOrNote(clusterColumns(clusters), clusters, 'No clusters.'),
    );
  }
  if (groups.length > 0 && groups.every(({ value }) => value === null))
    printNote(`No cluster had the label "${label}" at the end of the period.`);
  const totals = withTotals(groups, clusters, label);
  await showTable({ output }, reply, groupCsvColumns(label), totals, () =>
    printTableOrNote(groupColumns(label), totals, 'No clusters in this period.'),
  );
}

function uptime(name: string | undefined, flags: Flags): Promise<void> {
  parseInput(monthSchema.optional(), flags.month, '--month');
  parseInput(timeZoneSchema.optional(), flags.timeZone, '--time-zone');
  parseInput(labelKeySchema.optional(), flags.groupBy, '--group-by');
  if (flags.month && Date.parse(`${flags.month}-01`) > Date.now() + 86_400_000)
    printNote(`${flags.month} has not begun yet.`);
  return name ? showCluster(name, flags) : showFleet(flags);
}

export function addUptimeCommand(program: Command): void {
  program
    .command('uptime')
    .description("report clusters' uptime and availability, or one cluster's with its outages")
    .argument('[name]')
    .option('-l, --selector <selector>', 'only clusters with these labels')
    .option('--since <when>', 'a time, or a duration ago (default: 30d)', pastTime)
    .option('--until <when>', 'a time, or a duration ago (default: now)', pastTime)
    .addOption(new Option('--month <month>', 'such as 2026-11').conflicts(['since', 'until']))
    .option('--time-zone <zone>', 'of --month, such as Europe/Berlin (default: UTC)')
    .option('--group-by <label>', 'one row for each value of this label')
    .addOption(outputOption('csv'))
    .addHelpText(
      'after',
      examples(
        'uptime -l env=prod --since 7d',
        'uptime --month 2026-11 --group-by team -o csv',
        'uptime prod-eu',
      ),
    )
    .action(uptime);
}
