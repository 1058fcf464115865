import { Option, type Command } from 'commander';
import type { RollcallClient } from '#client';
import {
  clusterPatchSchema,
  conditionChoiceSchema,
  conditionStatusSchema,
  defaultClusterSettings,
  parseInput,
  versionRangeSchema,
  type AsOf,
  type ConditionStatus,
} from '#contract';
import { type Output, print, printTableOrNote, show, showTable, withSpinner } from '#terminal';
import { connect } from '../connect.ts';
import { addClusterAddCommand } from './cluster-add.ts';
import { addAgentTokenCommand } from './cluster-agent.ts';
import { clusterColumns, conditionColumns, expiryColumns, printCluster } from './cluster-view.ts';
import { readEvents, showEvents, withEventFilters, type EventFlags } from './events.ts';
import {
  asOfOption,
  commaSeparated,
  examples,
  futureTime,
  outputOption,
  wholeNumber,
} from './options.ts';
import { patchFrom, withSettingFlags, type SettingFlags } from './setting-flags.ts';

interface ReadFlags extends Output {
  asOf?: AsOf;
}

interface ListFlags extends ReadFlags {
  selector?: string;
  provider?: string;
  version?: string;
  failing?: string;
  /** The time at which it ends. */
  expiresWithin?: string;
  ready?: ConditionStatus | Lowercase<ConditionStatus>;
}

interface WriteFlags extends Output {
  ifRevision?: number;
}

const revisionOption = (): Option =>
  new Option('--if-revision <number>', 'only if the cluster is still at this revision').argParser(
    wholeNumber,
  );

const precondition = ({ ifRevision }: WriteFlags): { 'If-Match'?: string } =>
  ifRevision === undefined ? {} : { 'If-Match': `"${ifRevision}"` };

/** The moment that ages are counted to: the one asked about, or now. */
async function momentOf(client: RollcallClient, asOf?: AsOf): Promise<number> {
  if (asOf === undefined) return Date.now();
  if (typeof asOf === 'string') return Date.parse(asOf);
  const query = { before: asOf + 1, order: 'desc', limit: 1 } as const;
  const [event] = (await client.call('listEvents', { query })).events;
  return event ? Date.parse(event.time) : Date.now();
}

async function list({ output, expiresWithin, ...filters }: ListFlags): Promise<void> {
  const query = { ...filters, ...(expiresWithin && { expiresBefore: expiresWithin }) };
  parseInput(versionRangeSchema.optional(), query.version, '--version');
  parseInput(conditionChoiceSchema.optional(), query.failing, '--failing');
  const client = await connect();
  const reply = await client.call('listClusters', { query });
  const now = await momentOf(client, query.asOf);
  const columns = {
    ...clusterColumns(output === 'wide' || output === 'csv', now),
    ...(expiresWithin && expiryColumns),
  };
  const note =
    Object.keys(query).length > 0
      ? 'No clusters match.'
      : 'No clusters yet. Add one with "rollcall cluster add".';
  await showTable({ output }, reply, columns, reply.clusters, () =>
    printTableOrNote(columns, reply.clusters, note),
  );
}

async function get(name: string, { asOf, ...flags }: ReadFlags): Promise<void> {
  const client = await connect();
  const cluster = await client.call('getCluster', { name, query: { asOf } });
  const now = await momentOf(client, asOf);
  await showTable(flags, cluster, conditionColumns(now), cluster.conditions, () =>
    printCluster(cluster, now),
  );
}

async function status(name: string, flags: Output): Promise<void> {
  const client = await connect();
  const live = await withSpinner(`Contacting ${name}`, () =>
    client.call('getClusterStatus', { name }),
  );
  show(flags, live, () => {
    if (live.connected) print(`${name} is connected: Kubernetes ${live.version}`);
    else print(`${name} is not connected (${live.reason}): ${live.message}`);
  });
  if (!live.connected) process.exitCode = 1;
}

async function refresh(name: string, flags: Output): Promise<void> {
  const client = await connect();
  const cluster = await withSpinner(`Contacting ${name}`, () =>
    client.call('refreshCluster', { name }),
  );
  await showTable(flags, cluster, clusterColumns(false, Date.now()), [cluster]);
}

async function history(name: string, flags: EventFlags): Promise<void> {
  const page = await readEvents({ ...flags, cluster: name });
  if (page.events.length === 0) {
    const { events } = await readEvents({ cluster: name, limit: 1 });
    if (events.length === 0) throw new Error(`No cluster was ever named ${name}.`);
  }
  await showEvents(flags, page);
}

async function update(
  name: string,
  flags: WriteFlags & SettingFlags & { reset?: string[] },
): Promise<void> {
  const changes = patchFrom(flags);
  for (const field of flags.reset ?? []) {
    if (Object.hasOwn(changes, field)) throw new Error(`Either set ${field} or reset it.`);
    changes[field] = null;
  }
  if (Object.keys(changes).length === 0) {
    throw new Error('Name a setting to change. "rollcall cluster update --help" lists them.');
  }
  const body = parseInput(clusterPatchSchema, changes, 'options');
  const client = await connect();
  const cluster = await client.call('updateCluster', { name, body, headers: precondition(flags) });
  show(flags, cluster, () => print(`Updated ${name}.`));
}

async function remove(
  name: string,
  flags: WriteFlags & { ignoreNotFound?: boolean },
): Promise<void> {
  const client = await connect();
  const reply = await client.call('removeCluster', { name, headers: precondition(flags) });
  const missing = `No cluster is named ${name}.`;
  if (!reply.removed && !flags.ignoreNotFound) throw new Error(missing);
  show(flags, reply, () =>
    print(reply.removed ? `Removed ${name} and destroyed its stored credential.` : missing),
  );
}

export function addClusterCommands(program: Command): void {
  const cluster = program
    .command('cluster')
    .alias('clusters')
    .description('add, inspect, change and remove clusters');
  const statuses = conditionStatusSchema.options.flatMap((text) => [text, text.toLowerCase()]);

  addClusterAddCommand(cluster);
  addAgentTokenCommand(cluster);

  cluster
    .command('list')
    .alias('ls')
    .description('list clusters with their health')
    .option('-l, --selector <selector>', 'only those whose labels match')
    .option('--provider <text>', 'only those of this provider')
    .option('--version <range>', "only those of this Kubernetes version, such as 1.33 or '<1.34'")
    .addOption(new Option('--ready <status>', 'only those in this state').choices(statuses))
    .option('--failing <type>', "only those in which this condition is False, or '*' for any")
    .option(
      '--expires-within <when>',
      'only those whose credential or certificates expire within a duration, or by a date',
      futureTime,
    )
    .addOption(asOfOption())
    .addOption(outputOption('wide', 'csv'))
    .addHelpText(
      'after',
      examples(
        "cluster list -l 'env=prod,tier in (a,b)' -o wide",
        "cluster list --version '<1.34'",
        'cluster list --expires-within 30d',
        'cluster list --failing WebhooksAvailable',
        'cluster list --ready False --as-of 2026-07-30T03:00:00Z',
      ),
    )
    .action(list);

  cluster
    .command('get')
    .description('show one cluster with its conditions')
    .argument('<name>')
    .addOption(asOfOption())
    .addOption(outputOption('csv'))
    .addHelpText('after', examples('cluster get prod-eu', 'cluster get prod-eu --as-of 2d -o json'))
    .action(get);

  cluster
    .command('status')
    .description('contact a cluster now; exits 1 unless it answers')
    .argument('<name>')
    .addOption(outputOption())
    .addHelpText('after', examples('cluster status prod-eu'))
    .action(status);

  cluster
    .command('refresh')
    .description("take a cluster's inventory and run its checks now")
    .argument('<name>')
    .addOption(outputOption('csv'))
    .addHelpText('after', examples('cluster refresh prod-eu'))
    .action(refresh);

  withEventFilters(cluster.command('history'))
    .description("show a cluster's events, even after its removal")
    .argument('<name>')
    .addHelpText('after', examples('cluster history prod-eu --since 7d'))
    .action(history);

  const resettable = Object.keys(defaultClusterSettings).join(', ');
  withSettingFlags(cluster.command('update').addOption(revisionOption()).addOption(outputOption()))
    .description("change a cluster's settings; to rotate its credential, add it again")
    .argument('<name>')
    .option('--reset <fields>', `return fields to their defaults: ${resettable}`, commaSeparated)
    .addHelpText(
      'after',
      examples(
        'cluster update prod-eu --label tier=gold --probe-interval 30s',
        'cluster update prod-eu --label canary-    # removes the label',
        'cluster update prod-eu --reset probe,namespaces',
      ),
    )
    .action(update);

  cluster
    .command('remove')
    .aliases(['rm', 'delete'])
    .description('deregister a cluster without contacting it; its history stays')
    .argument('<name>')
    .option('--ignore-not-found', 'succeed if there is no such cluster')
    .addOption(revisionOption())
    .addOption(outputOption())
    .addHelpText('after', examples('cluster remove old-staging'))
    .action(remove);
}
