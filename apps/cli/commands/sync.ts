import type { Command } from 'commander';
import { parseInput, syncPatchSchema, syncRequestSchema } from '#contract';
import { type Output, print, show, showTable } from '#terminal';
import { connect } from '../connect.ts';
import { printSync, syncColumns } from './bridge-view.ts';
import { emptyAsNull, examples, given, outputOption } from './options.ts';
import { addListCommand, addRemoveCommand } from './resource.ts';

type SyncFlags = Output &
  Partial<
    Record<
      | 'kind'
      | 'apiVersion'
      | 'from'
      | 'to'
      | 'namespace'
      | 'selector'
      | 'fieldSelector'
      | 'toNamespace',
      string
    >
  >;

const withSyncFlags = (command: Command): Command =>
  command
    .option('-n, --namespace <name>', 'only objects in this namespace')
    .option('-l, --selector <selector>', 'only objects with these labels')
    .option('--field-selector <selector>', 'only objects with these fields')
    .option('--to-namespace <name>', "where copies go (default: each object's own)")
    .addOption(outputOption());

async function create(name: string, flags: SyncFlags): Promise<void> {
  const { kind, apiVersion, namespace, selector: labelSelector, fieldSelector } = flags;
  const fields = {
    name,
    resource: { apiVersion, kind },
    source: { cluster: flags.from, namespace, labelSelector, fieldSelector },
    target: { selector: flags.to, namespace: flags.toNamespace },
  };
  const body = parseInput(syncRequestSchema, fields, 'options');
  const sync = await (await connect()).call('createSync', { body });
  show(flags, sync, () => print(`Created the sync ${name}. See "rollcall sync get ${name}".`));
}

async function update(name: string, flags: SyncFlags): Promise<void> {
  const { apiVersion, from, namespace, selector: labelSelector, fieldSelector } = flags;
  const fields = given({
    resource: given({ apiVersion }),
    source: given({ cluster: from, ...emptyAsNull({ namespace, labelSelector, fieldSelector }) }),
    target: given({ selector: flags.to, ...emptyAsNull({ namespace: flags.toNamespace }) }),
  });
  if (!fields) throw new Error('Give something to change. See --help.');
  const body = parseInput(syncPatchSchema, fields, 'options');
  const sync = await (await connect()).call('updateSync', { name, body });
  show(flags, sync, () => print(`Updated the sync ${name}. See "rollcall sync get ${name}".`));
}

export function addSyncCommands(program: Command): void {
  const group = program.command('sync').description('copy resources between clusters');
  withSyncFlags(
    group
      .command('create')
      .alias('add')
      .description('copy a resource type from one cluster to those that a selector matches')
      .argument('<name>')
      .requiredOption('--kind <kind>', 'such as ConfigMap')
      .option('--api-version <version>', 'such as apps/v1', 'v1')
      .requiredOption('--from <cluster>', 'the source')
      .requiredOption('--to <selector>', "the targets' labels; '' for every cluster"),
  )
    .addHelpText(
      'after',
      examples('sync create settings --kind ConfigMap --from hub -n shop --to env=prod'),
    )
    .action(create);
  addListCommand(group, 'syncs', syncColumns, (client) => client.call('listSyncs', {}));
  group
    .command('get')
    .description('show a sync, and the state of each target')
    .argument('<name>')
    .addOption(outputOption('csv'))
    .action(async (name: string, flags: Output) => {
      const sync = await (await connect()).call('getSync', { name });
      await showTable(flags, sync, syncColumns, [sync], () => printSync(sync));
    });
  withSyncFlags(
    group
      .command('update')
      .description("change what a sync reads or where it writes; '' clears a flag")
      .argument('<name>')
      .option('--api-version <version>', 'another version of the same type')
      .option('--from <cluster>', 'the source')
      .option('--to <selector>', "the targets' labels; '' for every cluster"),
  )
    .addHelpText('after', examples("sync update settings --to 'env in (prod,staging)'"))
    .action(update);
  addRemoveCommand(group, 'removeSync', 'stop a sync and leave its copies').option(
    '--prune',
    'delete its copies too; it is listed until they are gone',
  );
}
