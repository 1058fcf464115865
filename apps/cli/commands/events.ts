import { Option, type Command } from 'commander';
import { eventTypes, type EventPage } from '#contract';
import {
  csvPrinter,
  exitWhenOutputCloses,
  type Output,
  print,
  printNote,
  printTableOrNote,
  rowOf,
  rowPrinter,
  showTable,
} from '#terminal';
import { connect } from '../connect.ts';
import { eventColumns } from './event-view.ts';
import { commaSeparated, examples, outputOption, pastTime, wholeNumber } from './options.ts';

interface WatchFlags extends Output {
  cluster?: string;
  type?: string[];
  after?: number;
}

export interface EventFlags extends WatchFlags {
  actor?: string;
  silence?: string;
  withSilences?: boolean;
  before?: number;
  since?: string;
  until?: string;
  limit: number;
}

const PAGE_SIZE = 1000;

const typeOption = (): Option =>
  new Option('--type <types>', `only these: ${eventTypes.join(', ')}`).argParser(commaSeparated);

export const withEventFilters = (command: Command): Command =>
  command
    .addOption(typeOption())
    .option('--actor <actor>', 'only by this actor, such as root, token:ci or ci')
    .option('--with-silences', 'also the events of the silences that name the cluster')
    .option('--after <position>', 'start after this position', wholeNumber)
    .option('--before <position>', 'end before this position', wholeNumber)
    .option('--since <when>', 'start at a time, or a duration ago', pastTime)
    .option('--until <when>', 'end at a time, or a duration ago', pastTime)
    .option(
      '--limit <count>',
      'at most this many; the newest, if no start is given',
      wholeNumber,
      100,
    )
    .addOption(outputOption('csv'));

const readsForward = ({ after, since }: EventFlags): boolean => (after ?? since) !== undefined;

/** The events that match, oldest first. `next` is where to go on in the direction of reading. */
export async function readEvents(flags: EventFlags): Promise<EventPage> {
  const { output, limit, type, withSilences, ...rest } = flags;
  const filters = { ...rest, withSilences: withSilences ? ('true' as const) : undefined };
  const client = await connect();
  const [order, cursorKey] = readsForward(flags)
    ? (['asc', 'after'] as const)
    : (['desc', 'before'] as const);
  const events: EventPage['events'] = [];
  let next = filters[cursorKey];
  do {
    const size = Math.min(limit - events.length, PAGE_SIZE);
    const page = await client.call('listEvents', {
      query: { ...filters, type: type?.join(','), order, limit: size, [cursorKey]: next },
    });
    events.push(...page.events);
    next = page.next;
  } while (next !== undefined && events.length < limit);
  return { events: order === 'asc' ? events : events.reverse(), next };
}

export async function showEvents(flags: EventFlags, page: EventPage): Promise<void> {
  const { events, next } = page;
  await showTable(flags, page, eventColumns, events, () =>
    printTableOrNote(eventColumns, events, 'No events match.'),
  );
  if (next === undefined || flags.output === 'json') return;
  const [which, flag] = readsForward(flags) ? ['later', '--after'] : ['earlier', '--before'];
  printNote(`For ${which} events, add ${flag} ${next} or raise --limit.`);
}

async function watch({ output, type, cluster, ...flags }: WatchFlags): Promise<void> {
  const client = await connect();
  // Asked even with --after, so that a wrong URL fails at once instead of being retried for ever.
  const now = await client.lastPosition();
  const after = flags.after ?? now;
  exitWhenOutputCloses();
  printNote(`Watching after position ${after}.`);

  const printRows = output === 'csv' ? await csvPrinter() : rowPrinter([8, 20, 23, 16, 13]);
  if (output !== 'json') printRows([Object.keys(eventColumns)]);
  let lastNote = '';
  const onRetry = ({ message }: Error): void => {
    if (message !== lastNote) printNote(`${message} Trying again; no event will be missed.`);
    lastNote = message;
  };
  for await (const event of client.watch({ after, cluster, type: type?.join(','), onRetry })) {
    lastNote = '';
    if (output === 'json') print(JSON.stringify(event));
    else printRows([rowOf(eventColumns, event)]);
  }
}

export function addEventCommands(program: Command): void {
  withEventFilters(program.command('events'))
    .description("read the org's log")
    .option('--cluster <name>', 'only of this cluster')
    .option('--silence <id>', 'only the creation and the end of this silence')
    .addHelpText(
      'after',
      examples(
        'events --since 2h --type ClusterConditionChanged',
        'events --actor token:ci --limit 5000 -o json',
      ),
    )
    .action(async (flags: EventFlags) => showEvents(flags, await readEvents(flags)));

  program
    .command('watch')
    .description('print events as they happen, across restarts of the server')
    .option('--cluster <name>', 'only of this cluster')
    .addOption(typeOption())
    .option('--after <position>', 'start after this position (default: now)', wholeNumber)
    .addOption(outputOption('csv'))
    .addHelpText('after', examples('watch --cluster prod-eu', 'watch --after 0 -o json'))
    .action(watch);
}
