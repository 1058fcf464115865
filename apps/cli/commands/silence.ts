import type { Command } from 'commander';
import { describeActor, describeSchedule, formatInZone } from '#client';
import {
  age,
  conditionChoiceSchema,
  coversCondition,
  type NewSilence,
  NO_END,
  parseInput,
  type Silence,
  silenceFieldsSchema,
} from '#contract';
import {
  type Cell,
  type Columns,
  counted,
  type Output,
  print,
  printNote,
  printTable,
  showTable,
  timeLeftCell,
} from '#terminal';
import { connect } from '../connect.ts';
import { commaSeparated, dryRunQuery, examples, futureTime, outputOption } from './options.ts';
import { addListCommand, addRemoveCommand } from './resource.ts';

/** The start of a silence, or of its next occurrence. */
function startOf({ from, next }: Silence): Cell {
  const start = next ? next[0]?.start : from;
  if (start === undefined) return null;
  return Date.parse(start) > Date.now()
    ? timeLeftCell(start)
    : { text: `${age(start)} ago`, exact: start };
}

const columns: Columns<Silence> = {
  ID: ({ id }) => id,
  CLUSTER: ({ cluster }) => cluster,
  SELECTOR: ({ selector }) => selector || null,
  STARTS: startOf,
  ENDS: ({ until }) => timeLeftCell(until === NO_END ? null : until),
  ACTOR: describeActor,
  COMMENT: ({ comment }) => comment,
  CONDITIONS: ({ conditions }) => conditions?.join() ?? '*',
  MAINTENANCE: ({ maintenance = false }) => String(maintenance),
  SCHEDULE: describeSchedule,
};

function printOccurrences({ next, schedule }: Silence): void {
  if (!next || !schedule) return;
  print('');
  printTable(
    {
      NEXT: ({ start }) => formatInZone(start, schedule.timeZone),
      UNTIL: ({ end }) => formatInZone(end, schedule.timeZone),
    },
    next,
  );
}

interface CreateFlags extends Output {
  cluster?: string;
  selector?: string;
  from?: string;
  until?: string;
  comment: string;
  cron?: string;
  duration?: string;
  timeZone?: string;
  condition?: string[];
  maintenance?: boolean;
  dryRun?: boolean;
}

function scheduleOf({ cron, duration, timeZone, until }: CreateFlags) {
  if ((cron ?? duration ?? timeZone) === undefined) {
    if (until === undefined) throw new Error('Give --until, or --cron with --duration.');
    return undefined;
  }
  if (cron === undefined || duration === undefined)
    throw new Error('A schedule needs both --cron and --duration. For one silence, give --until.');
  const { shape } = silenceFieldsSchema.shape.schedule.unwrap();
  return {
    cron: parseInput(shape.cron, cron, '--cron'),
    duration: parseInput(shape.duration, duration, '--duration'),
    timeZone: parseInput(shape.timeZone, timeZone, '--time-zone'),
  };
}

function warnAbout(silence: NewSilence): void {
  const { clusters, maintenance, from, created } = silence;
  if (clusters === 0) printNote('No cluster matches it yet. Check --cluster and --selector.');
  if (!maintenance) return;
  if (!coversCondition(silence, 'Ready'))
    printNote('It does not cover Ready, so its time still counts against availability.');
  else if (from < created) printNote('It counts as maintenance from now on, and not for the past.');
}

async function create(flags: CreateFlags): Promise<void> {
  const { cluster, selector, from, until, comment, condition, maintenance, dryRun } = flags;
  const conditions = condition?.map((type) =>
    parseInput(conditionChoiceSchema, type, '--condition'),
  );
  const schedule = scheduleOf(flags);
  const body = { cluster, selector, from, until, comment, schedule, conditions, maintenance };
  const client = await connect();
  const silence = await client.call('createSilence', { body, query: dryRunQuery(flags) });
  await showTable(flags, silence, columns, [silence], () => {
    const end = silence.until === NO_END ? 'with no end' : `until ${silence.until}`;
    print(dryRun ? `Would create it, ${end}.` : `Created ${silence.id}, ${end}.`);
    print(`It covers ${counted(silence.clusters, 'cluster')}.`);
    printOccurrences(silence);
  });
  warnAbout(silence);
}

async function get(name: string, flags: Output): Promise<void> {
  const silence = await (await connect()).call('getSilence', { name });
  await showTable(flags, silence, columns, [silence], () => {
    printTable(columns, [silence]);
    printOccurrences(silence);
  });
}

export function addSilenceCommands(program: Command): void {
  const group = program
    .command('silence')
    .description('hold back alerts for a time, or in recurring maintenance windows');
  group
    .command('create')
    .alias('add')
    .description('silence a cluster, the clusters of a selector, or with neither, everything')
    .option('--cluster <name>')
    .option('-l, --selector <selector>')
    .option('--condition <types>', 'only alerts of these conditions (default: all)', commaSeparated)
    .option('--from <when>', 'a time, or a duration from now (default: now)', futureTime)
    .option('--until <when>', 'a time, or a duration from now; optional with --cron', futureTime)
    .option('--cron <expression>', "when it recurs, such as '0 2 * * SUN'")
    .option('--duration <duration>', 'how long each occurrence lasts, such as 2h')
    .option('--time-zone <zone>', 'of --cron, such as Europe/Berlin (default: UTC)')
    .option('--maintenance', "leave its time out of the clusters' availability")
    .requiredOption('--comment <text>', 'why')
    .option('--dry-run', 'show what it would cover and when, creating nothing')
    .addOption(outputOption('csv'))
    .addHelpText(
      'after',
      examples(
        'silence create -l region=eu --until 2h --comment upgrade',
        "silence create -l env=prod --cron '0 2 * * SUN' --duration 2h --time-zone Europe/Berlin --maintenance --comment patching",
      ),
    )
    .action(create);
  addListCommand(group, 'silences', columns, (client) => client.call('listSilences', {}));
  group
    .command('get')
    .description('show a silence, with its next occurrences')
    .argument('<id>')
    .addOption(outputOption('csv'))
    .action(get);
  addRemoveCommand(group, 'removeSilence', 'end a silence now');
}
