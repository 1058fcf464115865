import type { Command } from 'commander';
import type { FleetVersion } from '#contract';
import { type Cell, type Columns, type Output, printNote, printTable, showTable } from '#terminal';
import { connect } from '../connect.ts';
import { examples, outputOption } from './options.ts';

const LONGEST_BAR = 30;

function supportCell({ ended, endOfLife }: FleetVersion): Cell {
  if (ended) return { text: 'ended', colour: 'red' };
  return endOfLife ? { text: 'supported', colour: 'green' } : '<unknown>';
}

const columns: Columns<FleetVersion> = {
  // Without the v, a spreadsheet would read 1.30 as 1.3.
  VERSION: ({ version }) => (version ? `v${version}` : '<unknown>'),
  DISTRIBUTION: ({ distribution }) => distribution,
  SUPPORT: supportCell,
  'END-OF-LIFE': ({ endOfLife }) => endOfLife,
  CLUSTERS: ({ clusters }) => clusters,
};

function printChart(versions: FleetVersion[]): void {
  const most = Math.max(...versions.map(({ clusters }) => clusters));
  const bar = ({ clusters }: FleetVersion): string =>
    '█'.repeat(Math.ceil((LONGEST_BAR * clusters) / most));
  printTable({ ...columns, '': bar }, versions);
}

export function addVersionsCommand(program: Command): void {
  program
    .command('versions')
    .description("chart the fleet's Kubernetes versions, with their end-of-life dates")
    .option('-l, --selector <selector>', 'only clusters with these labels')
    .addOption(outputOption('csv'))
    .addHelpText('after', examples('versions -l env=prod', "cluster list --version '<1.34'"))
    .action(async ({ output, ...query }: Output & { selector?: string }) => {
      const reply = await (await connect()).call('listVersions', { query });
      const { versions } = reply;
      await showTable({ output }, reply, columns, versions, () =>
        versions.length > 0 ? printChart(versions) : printNote('No clusters.'),
      );
    });
}
