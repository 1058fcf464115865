import type { Command } from 'commander';
import { describeActor } from '#client';
import {
  age,
  formatSpan,
  timeLeft,
  type Alert,
  type Silence,
  type SilenceRequest,
  type Uptime,
} from '#contract';
import { type Columns, type Output, print, printTable, show } from '#terminal';
import { connect } from '../connect.ts';
import { examples, futureTime, outputOption, pastTime } from './options.ts';
import { addListCommand, addRemoveCommand, showList } from './resource.ts';

const alertColumns: Columns<Alert> = {
  CLUSTER: ({ cluster, source }) => (source ? `source/${source}` : cluster),
  CONDITION: ({ condition }) => condition,
  REASON: ({ reason }) => reason,
  STATE: ({ silenced }) =>
    silenced ? { text: 'silenced', colour: 'yellow' } : { text: 'firing', colour: 'red' },
  AGE: ({ since }) => age(since),
  SEVERITY: ({ severity }) => severity,
  MESSAGE: ({ message }) => message,
};

const silenceColumns: Columns<Silence> = {
  ID: ({ id }) => id,
  CLUSTER: ({ cluster }) => cluster,
  SELECTOR: ({ selector }) => selector || null,
  STARTS: ({ from }) => (Date.parse(from) > Date.now() ? timeLeft(from) : `${age(from)} ago`),
  ENDS: ({ until }) => timeLeft(until),
  ACTOR: describeActor,
  COMMENT: ({ comment }) => comment,
};

const uptimeColumns: Columns<Uptime> = {
  NAME: ({ name }) => name,
  // Rounded down, so that no outage is rounded away.
  UPTIME: ({ uptime }) =>
    uptime === null ? null : `${(Math.floor(uptime * 1e5) / 1e3).toFixed(3)}%`,
  OUTAGES: ({ outages }) => outages.length,
  DOWN: ({ downSeconds }) => formatSpan(downSeconds * 1000),
  UNKNOWN: ({ unknownSeconds }) => formatSpan(unknownSeconds * 1000),
};

const outageColumns: Columns<Uptime['outages'][number]> = {
  START: ({ start }) => start,
  END: ({ end }) => end,
  REASON: ({ reason }) => reason,
};

function addSilenceCommands(program: Command): void {
  const group = program.command('silence').description('hold back alerts for a time');
  group
    .command('create')
    .alias('add')
    .description('silence a cluster, the clusters of a selector, or with neither, everything')
    .option('--cluster <name>')
    .option('-l, --selector <selector>')
    .option('--from <when>', 'a time, or a duration from now (default: now)', futureTime)
    .requiredOption('--until <when>', 'a time, or a duration from now', futureTime)
    .requiredOption('--comment <text>', 'why')
    .addOption(outputOption())
    .addHelpText('after', examples('silence create -l region=eu --until 2h --comment upgrade'))
    .action(async ({ output, ...body }: Output & SilenceRequest) => {
      const silence = await (await connect()).call('createSilence', { body });
      show({ output }, silence, () => print(`Created ${silence.id}, until ${silence.until}.`));
    });
  addListCommand(group, 'silences', silenceColumns, (client) => client.call('listSilences', {}));
  addRemoveCommand(group, 'removeSilence', 'end a silence now');
}

type UptimeFlags = Output & { selector?: string; since?: string; until?: string };

async function uptime(name: string | undefined, { output, ...query }: UptimeFlags): Promise<void> {
  if (name && query.selector !== undefined) throw new Error('Give a name or a selector, not both.');
  const client = await connect();
  if (!name) {
    const reply = await client.call('listUptime', { query });
    return showList({ output }, 'clusters', uptimeColumns, reply);
  }
  const one = await client.call('getUptime', { name, query });
  show({ output }, one, () => {
    printTable(uptimeColumns, [one]);
    if (one.outages.length === 0) return;
    print('');
    printTable(outageColumns, one.outages);
  });
}

export function addAlertCommands(program: Command): void {
  program
    .command('alerts')
    .description('list what fires now')
    .addOption(outputOption())
    .action(async (flags: Output) => {
      showList(flags, 'alerts', alertColumns, await (await connect()).call('listAlerts', {}));
    });

  addSilenceCommands(program);

  program
    .command('uptime')
    .description("show clusters' uptime, or one cluster's with its outages")
    .argument('[name]')
    .option('-l, --selector <selector>', 'only clusters with these labels')
    .option('--since <when>', 'a time, or a duration ago (default: 30d)', pastTime)
    .option('--until <when>', 'a time, or a duration ago (default: now)', pastTime)
    .addOption(outputOption())
    .addHelpText('after', examples('uptime -l env=prod --since 7d', 'uptime prod-eu'))
    .action(uptime);
}
