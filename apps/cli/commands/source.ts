import { Option, type Command } from 'commander';
import type { z } from 'zod';
import { describeImportPlan } from '#client';
import {
  describeIssue,
  type Source,
  type SourceField,
  type SourceKind,
  sourceKindSchema,
  sourcePatchSchema,
  sourceRequestSchema,
} from '#contract';
import { counted, type Output, print, printTable, show, showTable } from '#terminal';
import { connect } from '../connect.ts';
import { planColumns, printSource, sourceColumns } from './bridge-view.ts';
import {
  commaSeparated,
  dryRunQuery,
  edits,
  emptyAsNull,
  examples,
  given,
  outputOption,
  pairs,
  wholeNumber,
} from './options.ts';
import { addListCommand, addRemoveCommand } from './resource.ts';

type TextFlag =
  'cluster' | 'namespace' | 'consumer' | 'key' | 'provider' | 'roleArn' | 'selector' | 'namePrefix';

interface SourceFlags extends Output, Partial<Record<TextFlag, string>> {
  kind?: SourceKind;
  region?: string[];
  label?: string[];
  impersonate?: boolean;
  dryRun?: true;
}

const flagOfField: Record<SourceField, string> = {
  cluster: '--cluster',
  namespace: '--namespace',
  consumer: '--consumer',
  key: '--key',
  provider: '--provider',
  regions: '--region',
  roleArn: '--role-arn',
  labelSelector: '--selector',
  labels: '--label',
  namePrefix: '--name-prefix',
  impersonate: '--impersonate',
};

const withSourceFlags = (command: Command): Command =>
  command
    .option('--cluster <name>', 'the hub: the registered cluster that holds the objects')
    .option('-n, --namespace <name>', 'where they are (ClusterAPI: all by default)')
    .option('-l, --selector <selector>', 'only entries with these labels')
    .option(
      '--label <key=value>',
      'a label for each cluster; repeat it, or use commas',
      commaSeparated,
    )
    .option('--name-prefix <text>', "put before each cluster's name")
    .option('--impersonate', 'have the gateway act as each caller on its clusters')
    .option('--no-impersonate', 'do not turn that on for further clusters')
    .option('--key <key>', 'Kubeconfig: the key of each Secret that holds it')
    .option('--consumer <name>', "ClusterProfile: use this consumer's labelled Secrets")
    .option('--provider <name>', 'EKS: an aws provider; see "rollcall provider list"')
    .option('--region <names>', 'EKS: the regions to list', commaSeparated)
    .option('--role-arn <arn>', 'EKS: a role to assume')
    .option('--dry-run', 'show what it would import, changing nothing')
    .addOption(outputOption('csv'));

const fieldsOf = ({ selector, region, label, dryRun, output, ...rest }: SourceFlags) => ({
  ...rest,
  labelSelector: selector,
  regions: region,
});

/** Checks a source's fields, and names the flag of each that is wrong. */
function parseFlags<Body>(schema: z.ZodType<Body>, fields: unknown): Body {
  const { data, error } = schema.safeParse(fields);
  if (!error) return data;
  const flags = new Map<PropertyKey | undefined, string>(Object.entries(flagOfField));
  const lines = error.issues.map((issue) => {
    const [field = '', ...rest] = issue.path;
    return `${flags.get(field) ?? String(field)}: ${describeIssue({ ...issue, path: rest })}`;
  });
  throw new Error(lines.join('\n'));
}

async function report(flags: SourceFlags, source: Source, verb: string): Promise<void> {
  const { name, plan = [], status } = source;
  if (!flags.dryRun) {
    const done = `${verb} the source ${name}. See "rollcall source get ${name}".`;
    return showTable(flags, source, sourceColumns, [source], () => print(done));
  }
  await showTable(flags, source, planColumns, plan, () => {
    if (plan.length > 0) printTable(planColumns, plan);
    if (status.state !== 'failing')
      print(`${describeImportPlan(plan)} (dry run: nothing was changed)`);
  });
  if (status.state === 'failing') throw new Error(`The list failed. ${status.message}`);
}

async function create(name: string, flags: SourceFlags): Promise<void> {
  const labels = pairs('--label', flags.label);
  const body = parseFlags(sourceRequestSchema, given({ name, ...fieldsOf(flags), labels }));
  const query = dryRunQuery(flags);
  await report(flags, await (await connect()).call('createSource', { body, query }), 'Created');
}

async function update(name: string, flags: SourceFlags): Promise<void> {
  const fields = given({ ...emptyAsNull(fieldsOf(flags)), labels: edits('--label', flags.label) });
  if (!fields && !flags.dryRun) throw new Error('Give something to change. See --help.');
  const [body, query] = [parseFlags(sourcePatchSchema, fields ?? {}), dryRunQuery(flags)];
  await report(
    flags,
    await (await connect()).call('updateSource', { name, body, query }),
    'Updated',
  );
}

export function addSourceCommands(program: Command): void {
  const group = program
    .command('source')
    .description('import clusters from Argo CD, Cluster API, EKS or another hub');
  withSourceFlags(
    group
      .command('create')
      .alias('add')
      .description('import the clusters that a hub or an AWS account lists, and follow them')
      .argument('<name>')
      .addOption(
        new Option('--kind <kind>').choices(sourceKindSchema.options).default('ClusterProfile'),
      ),
  )
    .addHelpText(
      'after',
      examples(
        'source create argo --kind ArgoCD --cluster hub -n argocd --dry-run',
        'source create capi --kind ClusterAPI --cluster hub --label team=platform',
        'source create flux --kind Kubeconfig --cluster hub -n fleet -l type=cluster --key value',
        'source create aws --kind EKS --provider aws --region eu-west-1,us-east-1',
        'source create ocm --cluster hub -n fleet --consumer rollcall',
      ),
    )
    .action(create);
  addListCommand(group, 'sources', sourceColumns, (client) => client.call('listSources', {}));
  group
    .command('get')
    .description('show a source, and why it left out each entry that it did')
    .argument('<name>')
    .addOption(outputOption('csv'))
    .action(async (name: string, flags: Output) => {
      const source = await (await connect()).call('getSource', { name });
      await showTable(flags, source, sourceColumns, [source], () => printSource(source));
    });
  withSourceFlags(
    group
      .command('update')
      .description("change a source; '' clears a flag, and KEY- removes a label")
      .argument('<name>'),
  )
    .addHelpText('after', examples('source update argo -l env=prod --dry-run'))
    .action(update);
  group
    .command('confirm')
    .description('remove the clusters that a source holds back, because most left its list at once')
    .argument('<name>')
    .option('--count <count>', 'refuse unless exactly this many are held', wholeNumber)
    .addOption(outputOption())
    .action(async (name: string, { output, count }: Output & { count?: number }) => {
      const reply = await (await connect()).call('confirmSource', { name, body: { count } });
      show({ output }, reply, () => print(`Removed ${counted(reply.clusters.length, 'cluster')}.`));
    });
  addRemoveCommand(group, 'removeSource', 'stop importing').option(
    '--prune',
    'also deregister the clusters that it registered',
  );
}
