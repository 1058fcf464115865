import type { Command } from 'commander';
import type { Prober } from '#contract';
import { ageCell, type Columns, type Output } from '#terminal';
import { connect } from '../connect.ts';
import { outputOption } from './options.ts';
import { showList } from './resource.ts';

const columns: Columns<Prober> = {
  PROBER: ({ id }) => id,
  LOCATION: ({ location }) => location,
  STATE: ({ state }) => state,
  CLUSTERS: ({ clusters }) => clusters,
  'BAD-PATHS': ({ badPaths }) => (badPaths > 0 ? { text: String(badPaths), colour: 'yellow' } : 0),
  AGE: ({ since }) => ageCell(since),
};

export function addProbersCommand(program: Command): void {
  program
    .command('probers')
    .description('list the probers that run, and their shares (needs the root token)')
    .addOption(outputOption('csv'))
    .action(async (flags: Output) =>
      showList(flags, 'probers', columns, await (await connect()).call('listProbers', {})),
    );
}
