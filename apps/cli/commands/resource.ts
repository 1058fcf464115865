import type { Command } from 'commander';
import type { RollcallClient } from '#client';
import {
  type Columns,
  type Output,
  print,
  printNote,
  printTableOrNote,
  show,
  showTable,
} from '#terminal';
import { connect } from '../connect.ts';
import { outputOption } from './options.ts';

/** Only the secret goes to standard output, so that a script can capture it. */
export function printSecret(what: string, secret: string): void {
  printNote(`${what} It is shown only this once:`);
  print(secret);
}

/** Prints a reply whose member `plural` is a list. */
export function showList<Plural extends string, Item>(
  flags: Output,
  plural: Plural,
  columns: Columns<Item>,
  reply: Record<Plural, Item[]>,
): Promise<void> {
  const items = reply[plural];
  return showTable(flags, reply, columns, items, () =>
    printTableOrNote(columns, items, `No ${plural}.`),
  );
}

export function addListCommand<Plural extends string, Item>(
  group: Command,
  plural: Plural,
  columns: Columns<Item>,
  list: (client: RollcallClient) => Promise<Record<Plural, Item[]>>,
): void {
  group
    .command('list')
    .alias('ls')
    .description(`list the org's ${plural}`)
    .addOption(outputOption('csv'))
    .action(async (flags: Output) => showList(flags, plural, columns, await list(await connect())));
}

export function addRemoveCommand(
  group: Command,
  route:
    | 'removeSubscription'
    | 'removeSilence'
    | 'removeSource'
    | 'removeSync'
    | 'removeCheck'
    | 'removeGrant',
  description: string,
): Command {
  const noun = group.name();
  return group
    .command('remove')
    .alias('rm')
    .description(description)
    .argument(noun === 'silence' ? '<id>' : '<name>')
    .addOption(outputOption())
    .action(async (name: string, flags: Output & { prune?: true }) => {
      const query = flags.prune && ({ prune: 'true' } as const);
      const reply = await (await connect()).call(route, { name, query });
      if (!reply.removed)
        throw new Error(`There is no ${noun} ${name}. See "rollcall ${noun} list".`);
      show(flags, reply, () => print(`Removed the ${noun} ${name}.`));
    });
}
