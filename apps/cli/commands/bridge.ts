import { Option, type Command } from 'commander';
import {
  age,
  parseInput,
  sourceRequestSchema,
  syncRequestSchema,
  type ObjectProblems,
  type Source,
  sourceKindSchema,
  type Sync,
  type SyncTarget,
} from '#contract';
import { type Cell, type Columns, type Output, print, printTable, show } from '#terminal';
import { connect } from '../connect.ts';
import { examples, outputOption } from './options.ts';
import { addListCommand, addRemoveCommand } from './resource.ts';

function stateCell(state: string): Cell {
  if (/ok|synced/.test(state)) return { text: state, colour: 'green' };
  return { text: state, colour: /failing|unreachable/.test(state) ? 'red' : 'yellow' };
}

const sourceColumns: Columns<Source> = {
  NAME: ({ name }) => name,
  KIND: ({ kind }) => kind,
  FROM: ({ cluster, namespace }) => `${cluster}/${namespace}`,
  STATE: ({ status }) => stateCell(status.state),
  IMPORTED: ({ status }) => status.imported,
  PROBLEMS: ({ status }) => status.problems.length,
  AGE: ({ created }) => age(created),
  MESSAGE: ({ status }) => status.message,
};

const syncColumns: Columns<Sync> = {
  NAME: ({ name }) => name,
  KIND: ({ resource }) => resource.kind,
  FROM: ({ source }) => `${source.cluster}/${source.namespace ?? '*'}`,
  TO: ({ target }) => target.selector || '<all>',
  STATE: ({ status }) => stateCell(status.state),
  SYNCED: ({ status: { targets } }) =>
    `${targets.filter(({ state }) => state === 'synced').length}/${targets.filter(({ state }) => state !== 'left').length}`,
  AGE: ({ created }) => age(created),
  MESSAGE: ({ status }) => status.message,
};

const targetColumns: Columns<SyncTarget> = {
  TARGET: ({ cluster }) => cluster,
  STATE: ({ state }) => stateCell(state),
  PENDING: ({ pending }) => pending,
  MESSAGE: ({ message }) => message,
};

const problemColumns: Columns<ObjectProblems[number]> = {
  OBJECT: ({ object }) => object,
  PROBLEM: ({ message }) => message,
};

function printBelow<Item>(columns: Columns<Item>, items: Item[]): void {
  if (items.length === 0) return;
  print('');
  printTable(columns, items);
}

function addSourceCommands(group: Command): void {
  group
    .command('create')
    .alias('add')
    .description("import a registered hub's objects, and follow them")
    .argument('<name>')
    .requiredOption('--cluster <name>', 'the hub')
    .requiredOption('-n, --namespace <name>', 'where the objects and their Secrets are')
    .addOption(
      new Option('--kind <kind>').choices(sourceKindSchema.options).default('ClusterProfile'),
    )
    .option('--consumer <name>', "use this consumer's labelled Secrets, and no credential provider")
    .addOption(outputOption())
    .addHelpText('after', examples('source create ocm --cluster hub -n fleet --consumer rollcall'))
    .action(async (name: string, { output, ...fields }: Output) => {
      const body = parseInput(sourceRequestSchema, { name, ...fields }, 'options');
      const source = await (await connect()).call('createSource', { body });
      show({ output }, source, () =>
        print(`Created the source ${name}. See "rollcall source get ${name}".`),
      );
    });
  addListCommand(group, 'sources', sourceColumns, (client) => client.call('listSources', {}));
  group
    .command('get')
    .description('show a source, and each object that it could not import')
    .argument('<name>')
    .addOption(outputOption())
    .action(async (name: string, flags: Output) => {
      const source = await (await connect()).call('getSource', { name });
      show(flags, source, () => {
        printTable(sourceColumns, [source]);
        printBelow(problemColumns, source.status.problems);
      });
    });
  addRemoveCommand(group, 'removeSource', 'stop importing').option(
    '--prune',
    'also deregister the clusters that it registered',
  );
}

type SyncFlags = Output &
  Record<'kind' | 'apiVersion' | 'from' | 'to', string> &
  Partial<Record<'namespace' | 'selector' | 'fieldSelector' | 'toNamespace', string>>;

async function createSync(name: string, flags: SyncFlags): Promise<void> {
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

function addSyncCommands(group: Command): void {
  group
    .command('create')
    .alias('add')
    .description('copy a resource type from one cluster to those that a selector matches')
    .argument('<name>')
    .requiredOption('--kind <kind>', 'such as ConfigMap')
    .option('--api-version <version>', 'such as apps/v1', 'v1')
    .requiredOption('--from <cluster>', 'the source')
    .option('-n, --namespace <name>', 'only objects in this namespace')
    .option('-l, --selector <selector>', 'only objects with these labels')
    .option('--field-selector <selector>', 'only objects with these fields')
    .requiredOption('--to <selector>', "the targets' labels; '' for every cluster")
    .option('--to-namespace <name>', "where copies go (default: each object's own)")
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('sync create settings --kind ConfigMap --from hub -n shop --to env=prod'),
    )
    .action(createSync);
  addListCommand(group, 'syncs', syncColumns, (client) => client.call('listSyncs', {}));
  group
    .command('get')
    .description('show a sync, and the state of each target')
    .argument('<name>')
    .addOption(outputOption())
    .action(async (name: string, flags: Output) => {
      const sync = await (await connect()).call('getSync', { name });
      const { targets } = sync.status;
      const problems = targets.flatMap(({ cluster, problems }) =>
        problems.map((one) => ({ ...one, cluster })),
      );
      show(flags, sync, () => {
        printTable(syncColumns, [sync]);
        printBelow(targetColumns, targets);
        printBelow<(typeof problems)[number]>(
          { TARGET: ({ cluster }) => cluster, ...problemColumns },
          problems,
        );
      });
    });
  addRemoveCommand(group, 'removeSync', 'stop a sync and leave its copies').option(
    '--prune',
    'delete its copies too; it is listed until they are gone',
  );
}

export function addBridgeCommands(program: Command): void {
  addSourceCommands(program.command('source').description('import clusters from a hub'));
  addSyncCommands(program.command('sync').description('copy resources between clusters'));
}
