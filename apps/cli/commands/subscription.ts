import { Option, type Command } from 'commander';
import {
  parseInput,
  subscriptionKindSchema,
  subscriptionPatchSchema,
  subscriptionRequestSchema,
  type Delivery,
  type NewSubscription,
  type Subscription,
} from '#contract';
import { ageCell, type Columns, type Output, print, show, withSpinner } from '#terminal';
import { connect } from '../connect.ts';
import { readText } from '../read-text.ts';
import {
  commaSeparated,
  examples,
  given,
  outputOption,
  pairs,
  repeated,
  wholeNumber,
} from './options.ts';
import { addListCommand, addRemoveCommand, printSecret, showList } from './resource.ts';

interface Flags extends Output {
  kind?: string;
  url?: string[];
  urlFile?: string;
  routingKeyFile?: string;
  header?: string[];
  selector?: string;
  condition?: string[];
  type?: string[];
  for?: string;
  keepFiringFor?: string;
  groupBy?: string;
  watchdog?: boolean;
  enable?: boolean;
  disable?: boolean;
}

const colours = {
  ok: 'green',
  delivered: 'green',
  pending: 'yellow',
  disabled: 'yellow',
  failing: 'red',
  failed: 'red',
} as const;

const columns: Columns<Subscription> = {
  NAME: ({ name }) => name,
  KIND: ({ kind }) => kind,
  STATE: ({ status: { state } }) => ({ text: state, colour: colours[state] }),
  PENDING: ({ status }) => status.pending,
  HEARS: ({ types, conditions }) => (types.length > 0 ? types : conditions).join(),
  SELECTOR: ({ selector }) => selector || null,
  AGE: ({ created }) => ageCell(created),
  ERROR: ({ status }) => status.lastError,
};

const deliveryColumns: Columns<Delivery> = {
  AGE: ({ created }) => ageCell(created),
  KIND: ({ kind }) => kind,
  CLUSTER: ({ cluster }) => cluster,
  ABOUT: ({ about }) => about,
  STATUS: ({ status }) => ({ text: status, colour: colours[status] }),
  ATTEMPTS: ({ attempts }) => attempts,
  TO: ({ replica, formerReceiver }) => {
    if (formerReceiver) return 'former';
    return replica ? `URL ${replica}` : null;
  },
  ERROR: ({ lastError }) => lastError,
};

const withFields = (command: Command): Command =>
  command
    .argument('<name>')
    .addOption(
      new Option('--url <url>', "the receiver's URL; repeat it for each Alertmanager replica")
        .argParser(repeated)
        .conflicts('urlFile'),
    )
    .option('--url-file <file>', 'the same from a file, one a line, or - for standard input')
    .option('--routing-key-file <file>', "PagerDuty's integration key, from a file")
    .option('--header <name=value>', 'a header to send; repeatable', repeated)
    .option('-l, --selector <selector>', 'only clusters with these labels')
    .option('--condition <types>', "'*' for all (default: Ready,CredentialFresh)", commaSeparated)
    .option('--type <types>', 'webhook: these events, in place of alerts', commaSeparated)
    .option('--for <duration>', 'how long a condition must fail before an alert is sent')
    .option(
      '--keep-firing-for <duration>',
      'how long a cluster is well before its resolve is sent, or auto (default: auto; 0s for webhooks)',
    )
    .option('--group-by <label>', 'PagerDuty: one incident per value of this label')
    .option('--watchdog', "a signal that never stops, for a dead man's switch")
    .addOption(outputOption());

async function urlFields({ url, urlFile }: Flags): Promise<{ url?: string; urls?: string[] }> {
  const urls = urlFile ? (await readText(urlFile)).trim().split(/\s*\n\s*/) : (url ?? []);
  return urls.length > 1 ? { urls } : { url: urls[0] };
}

const fieldsFrom = async (flags: Flags): Promise<object | undefined> =>
  given({
    ...(await urlFields(flags)),
    routingKey: flags.routingKeyFile && (await readText(flags.routingKeyFile)),
    headers: pairs('--header', flags.header),
    selector: flags.selector,
    conditions: flags.condition,
    types: flags.type,
    for: flags.for,
    keepFiringFor: flags.keepFiringFor,
    groupBy: flags.groupBy,
    watchdog: flags.watchdog,
    disabled: flags.enable ? false : flags.disable,
  });

function showNew(flags: Output, what: string, subscription: NewSubscription): void {
  const { secret } = subscription;
  show(flags, subscription, () =>
    secret ? printSecret(`${what} This is its signing secret.`, secret) : print(what),
  );
}

export function addSubscriptionCommands(program: Command): void {
  const group = program.command('subscription').description('send alerts and events to receivers');

  withFields(group.command('create').alias('add'))
    .description('subscribe a receiver')
    .addOption(
      new Option('--kind <kind>').choices(subscriptionKindSchema.options).default('webhook'),
    )
    .addHelpText(
      'after',
      examples(
        "subscription create ops --kind alertmanager --url http://10.0.0.5:9093 --condition '*' --watchdog",
        'subscription create ha --kind alertmanager --url http://am-0:9093 --url http://am-1:9093',
        'subscription create chat --kind slack --url-file slack-url.txt -l env=prod --for 1m',
      ),
    )
    .action(async (name: string, flags: Flags) => {
      const fields = { name, kind: flags.kind, ...(await fieldsFrom(flags)) };
      const body = parseInput(subscriptionRequestSchema, fields, 'options');
      const created = await (await connect()).call('createSubscription', { body });
      showNew(flags, `Created the subscription ${name}.`, created);
    });

  withFields(group.command('update'))
    .description('change a subscription')
    .option('--no-watchdog', 'stop that signal')
    .addOption(new Option('--enable', 'send again').conflicts('disable'))
    .option('--disable', 'send nothing until it is enabled')
    .action(async (name: string, flags: Flags) => {
      const fields = await fieldsFrom(flags);
      if (!fields) throw new Error('Say what to change. Add --help to see the options.');
      const body = parseInput(subscriptionPatchSchema, fields, 'options');
      const updated = await (await connect()).call('updateSubscription', { name, body });
      show(flags, updated, () => print(`Updated the subscription ${name}.`));
    });

  addListCommand(group, 'subscriptions', columns, (client) => client.call('listSubscriptions', {}));
  addRemoveCommand(group, 'removeSubscription', 'remove a subscription and its deliveries');

  group
    .command('test')
    .description('send a test now')
    .argument('<name>')
    .addOption(outputOption())
    .action(async (name: string, flags: Output) => {
      const client = await connect();
      const sent = await withSpinner('Sending', () => client.call('testSubscription', { name }));
      show(flags, sent, () => sent.lastError === null && print('The receiver took the test.'));
      if (sent.lastError !== null) throw new Error(sent.lastError);
    });

  group
    .command('rotate-secret')
    .description('give a webhook a new secret; the old one signs too for 24 hours')
    .argument('<name>')
    .addOption(outputOption())
    .action(async (name: string, flags: Output) => {
      const rotated = await (await connect()).call('rotateSubscriptionSecret', { name });
      showNew(flags, `Rotated the subscription ${name}.`, rotated);
    });

  group
    .command('deliveries')
    .description('list what was sent, newest first')
    .argument('<name>')
    .addOption(new Option('--status <status>').choices(['pending', 'delivered', 'failed']))
    .option('--limit <count>', 'at most this many (default: 100)', wholeNumber)
    .addOption(outputOption('csv'))
    .action(
      async (name: string, flags: Output & { status?: Delivery['status']; limit?: number }) => {
        const query = { status: flags.status, limit: flags.limit };
        const reply = await (await connect()).call('listDeliveries', { name, query });
        await showList(flags, 'deliveries', deliveryColumns, reply);
      },
    );
}
