import { type Command, Option } from 'commander';
import type { RollcallClient } from '#client';
import {
  builtInCheckTypes,
  checkPatchSchema,
  checkRequestSchema,
  checkTestRequestSchema,
  customCheckName,
  customCheckType,
  parseInput,
  severitySchema,
} from '#contract';
import {
  type Output,
  print,
  printJson,
  printNote,
  printTableOrNote,
  show,
  showTable,
  withSpinner,
} from '#terminal';
import { connect } from '../connect.ts';
import { printCheck, resultColumns, showChecks } from './check-view.ts';
import { examples, given, outputOption, wholeNumber } from './options.ts';
import { addRemoveCommand } from './resource.ts';

interface Flags extends Output {
  selector?: string;
  severity?: string;
  apiVersion?: string;
  kind?: string;
  namespace?: string;
  object?: string;
  objectSelector?: string;
  healthy?: string | false;
}

/** Takes the type that `check list` shows, as well as the name. */
function checkName(text: string): string {
  if (!builtInCheckTypes.some((type) => type === text)) return customCheckName(text) ?? text;
  throw new Error(
    `${text} is built in. Run it with "rollcall cluster refresh NAME", ` +
      'or list it with any others to turn off in "rollcall cluster update NAME --skip-check".',
  );
}

const withFields = (command: Command, output = outputOption()): Command =>
  command
    .argument('<name>', undefined, checkName)
    .option('--api-version <version>', 'of the objects to read, such as apps/v1')
    .option('--kind <kind>', 'of the objects, such as Deployment')
    .option('-n, --namespace <name>', 'where they are (default: everywhere)')
    .addOption(new Option('--object <name>', 'the one to read').conflicts('objectSelector'))
    .option('--object-selector <selector>', 'the labels of those to read (default: all)')
    .option('--healthy <expression>', 'CEL that must be true of each `object`')
    .option('--no-healthy', "let each object's own status decide (default)")
    .option('-l, --selector <selector>', 'only on clusters with these labels')
    .addOption(
      new Option('--severity <severity>', 'of its alerts (default: warning)').choices(
        severitySchema.options,
      ),
    )
    .addOption(output);

/** With a saved check, flags that leave out the kind change a part of its resource. */
async function fieldsFrom(
  flags: Flags,
  saved?: () => Promise<object>,
): Promise<object | undefined> {
  const { apiVersion, kind, namespace, object: name, objectSelector: labelSelector } = flags;
  const part = given({ apiVersion, kind, namespace, name, labelSelector });
  const isWhole = apiVersion !== undefined && kind !== undefined;
  if (!isWhole && !saved) {
    throw new Error('Say what to read, such as --api-version apps/v1 --kind Deployment.');
  }
  const replaced = (name ?? labelSelector) !== undefined && { name, labelSelector };
  return given({
    selector: flags.selector,
    severity: flags.severity,
    healthy: flags.healthy === false ? null : flags.healthy,
    resource: part && { ...(!isWhole && (await saved?.())), ...part, ...replaced },
  });
}

const savedResource = (client: RollcallClient, name: string) => async (): Promise<object> =>
  (await client.call('getCheck', { name })).resource;

async function list(flags: Output): Promise<void> {
  const client = await connect();
  const reply = await client.call('listChecks', {});
  if (flags.output === 'json') return printJson(reply);
  await showChecks(flags, reply.checks, (await client.call('listClusters', {})).clusters);
}

async function create(name: string, flags: Flags): Promise<void> {
  const body = parseInput(checkRequestSchema, { name, ...(await fieldsFrom(flags)) }, 'options');
  const check = await (await connect()).call('createCheck', { body });
  show(flags, check, () =>
    print(`Created the check ${name}. Its condition is ${customCheckType(name)}.`),
  );
}

async function update(name: string, flags: Flags): Promise<void> {
  const client = await connect();
  const fields = await fieldsFrom(flags, savedResource(client, name));
  if (!fields) throw new Error('Say what to change. Add --help to see the options.');
  const body = parseInput(checkPatchSchema, fields, 'options');
  const check = await client.call('updateCheck', { name, body });
  show(flags, check, () => print(`Updated the check ${name}.`));
}

async function test(
  name: string,
  flags: Flags & { cluster?: string; limit?: number },
): Promise<void> {
  const client = await connect();
  const { cluster, limit } = flags;
  const fields = { ...(await fieldsFrom(flags, savedResource(client, name))), cluster, limit };
  const body = parseInput(checkTestRequestSchema, fields, 'options');
  const reply = await withSpinner('Asking the clusters', () =>
    client.call('testCheck', { name, body }),
  );
  const { results, more } = reply;
  await showTable(flags, reply, resultColumns, results, () =>
    printTableOrNote(resultColumns, results, 'No clusters match.'),
  );
  if (more)
    printNote(
      `More clusters match than these ${results.length}. Use --limit, --selector or --cluster.`,
    );
  if (results.length === 0 || results.some(({ status }) => status !== 'True')) process.exitCode = 1;
}

export function addCheckCommands(program: Command): void {
  const group = program.command('check').alias('checks').description('say whether clusters work');

  group
    .command('list')
    .alias('ls')
    .description("list the built-in checks and the org's, with how many clusters fail each")
    .addOption(outputOption('csv'))
    .action(list);

  withFields(group.command('create').alias('add'))
    .description('check some objects in every matching cluster')
    .addHelpText(
      'after',
      examples(
        'check create ingress --api-version apps/v1 --kind Deployment -n ingress --object controller',
        'check create certs --api-version cert-manager.io/v1 --kind Certificate -l env=prod',
      ),
    )
    .action(create);

  group
    .command('get')
    .description("show one of the org's checks")
    .argument('<name>', undefined, checkName)
    .addOption(outputOption())
    .action(async (name: string, flags: Output) => {
      const check = await (await connect()).call('getCheck', { name });
      show(flags, check, () => printCheck(check));
    });

  withFields(group.command('update'))
    .description('change a check; --api-version with --kind replaces all that it reads')
    .addHelpText(
      'after',
      examples("check update ingress --healthy 'object.status.availableReplicas >= 2'"),
    )
    .action(update);

  withFields(group.command('test'), outputOption('csv'))
    .description('run a check now, saved or not, and store nothing; exits 1 unless all pass')
    .option('--cluster <name>', 'only on this cluster')
    .option('--limit <count>', 'how many clusters to ask (default: 20)', wholeNumber)
    .addHelpText(
      'after',
      examples(
        'check test ingress',
        'check test draft --api-version apps/v1 --kind DaemonSet -n kube-system --cluster prod-eu',
      ),
    )
    .action(test);

  const remove = addRemoveCommand(
    group,
    'removeCheck',
    'remove a check, which resolves its alerts',
  );
  remove.registeredArguments[0]?.argParser(checkName);
}
