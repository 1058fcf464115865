import type { Command } from 'commander';
import type { Alert } from '#contract';
import { ageCell, type Columns, type Output } from '#terminal';
import { connect } from '../connect.ts';
import { outputOption } from './options.ts';
import { showList } from './resource.ts';

const alertColumns: Columns<Alert> = {
  CLUSTER: ({ cluster, source, location }) =>
    (source && `source/${source}`) ?? (location && `location/${location}`) ?? cluster,
  CONDITION: ({ condition }) => condition,
  REASON: ({ reason }) => reason,
  STATE: ({ silenced }) =>
    silenced ? { text: 'silenced', colour: 'yellow' } : { text: 'firing', colour: 'red' },
  AGE: ({ since }) => ageCell(since),
  SEVERITY: ({ severity }) => severity,
  MESSAGE: ({ message }) => message,
};

export function addAlertsCommand(program: Command): void {
  program
    .command('alerts')
    .description('list what fires now')
    .addOption(outputOption('csv'))
    .action(async (flags: Output) =>
      showList(flags, 'alerts', alertColumns, await (await connect()).call('listAlerts', {})),
    );
}
