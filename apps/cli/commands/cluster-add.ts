import { Option, type Command } from 'commander';
import { nameFromContext } from '#client';
import { clusterSettingsSchema, nameSchema, parseInput, type Cluster } from '#contract';
import {
  counted,
  messageOf,
  type Output,
  print,
  printJson,
  printNote,
  rowPrinter,
  show,
} from '#terminal';
import { connect } from '../connect.ts';
import type { Added } from '../onboarding/add-cluster.ts';
import { addWithAgent, type AgentFlags } from './cluster-agent.ts';
import { readyOf } from './cluster-view.ts';
import { commaSeparated, examples, outputOption, repeated } from './options.ts';
import { settingsFrom, withSettingFlags, type SettingFlags } from './setting-flags.ts';

interface AddFlags extends SettingFlags, AgentFlags {
  kubeconfig?: string;
  context?: string;
  allContexts?: boolean;
  server?: string;
  tlsServerName?: string;
  proxyUrl?: string;
  force?: boolean;
  serviceAccount?: boolean;
  agent?: boolean;
  credentialProvider?: string;
  credentialProviderArg?: string[];
  inCluster?: boolean;
}

type AddOne = (context: string | undefined, name?: string, step?: string) => Promise<Added>;

type ContextResult = { context: string; name?: string } & (
  Added | { result: 'failed'; error: string }
);

const headlines: Record<Added['result'], string> = {
  registered: 'Registered',
  rotated: 'Rotated the credential of',
  updated: 'Updated',
  unchanged: 'Nothing changed for',
};

function summary(cluster: Cluster): string {
  const { endpoint, kubernetesVersion, nodes } = cluster;
  const size = nodes === null ? 'nodes not visible' : counted(nodes, 'node');
  const ready = readyOf(cluster);
  const health = ready?.status === 'True' ? 'Ready' : `not Ready (${ready?.reason})`;
  return `${endpoint}, Kubernetes ${kubernetesVersion}, ${size}, ${health}`;
}

const listCreated = (created: string[]): string => `Created in the cluster: ${created.join(', ')}.`;

/**
 * The DETAIL cell of a row. It lists created objects only on a later run, since a first
 * registration always creates some.
 */
const detailOf = ({ result, cluster, created, warnings = [] }: Added): string =>
  summary(cluster) +
  (created.length > 0 && result !== 'registered' ? `. ${listCreated(created)}` : '') +
  warnings.map((warning) => ` (${warning})`).join('');

function report(flags: Output, { result, cluster, created, warnings = [] }: Added): void {
  show(flags, cluster, () => print(`${headlines[result]} ${cluster.name}: ${summary(cluster)}`));
  if (created.length > 0) printNote(listCreated(created));
  for (const warning of warnings) printNote(`Warning: ${warning}`);
  for (const { type, status, reason, message } of cluster.conditions) {
    if (status === 'False') printNote(`Warning: ${type} is False (${reason}). ${message}`);
  }
}

async function addAll(contexts: string[], flags: Output, addOne: AddOne): Promise<void> {
  const names = contexts.map(nameFromContext);
  const widest = (texts: (string | undefined)[]): number =>
    Math.max(...texts.map((text = '<none>') => text.length));
  const printRows = rowPrinter([widest(contexts), widest(names), 'registered'.length]);
  if (flags.output !== 'json') printRows([['CONTEXT', 'NAME', 'RESULT', 'DETAIL']]);

  async function attempt(context: string, name: string | undefined, step: string): Promise<Added> {
    // Adding both would make the second a rotation of the first.
    if (name && names.indexOf(name) < names.lastIndexOf(name)) {
      throw new Error('Several contexts give this name. Add each with a name and --context.');
    }
    return addOne(context, name, step);
  }

  const results: ContextResult[] = [];
  for (const [index, context] of contexts.entries()) {
    const name = names[index];
    const outcome = await attempt(context, name, `[${index + 1}/${contexts.length}] `).catch(
      (error: unknown) => ({ result: 'failed', error: messageOf(error) }) as const,
    );
    results.push({ context, name, ...outcome });
    if (flags.output === 'json') continue;
    printRows([
      outcome.result === 'failed'
        ? [context, name, { text: 'failed', colour: 'red' }, outcome.error.replaceAll('\n', ' ')]
        : [context, name, { text: outcome.result, colour: 'green' }, detailOf(outcome)],
    ]);
  }
  if (flags.output === 'json') printJson({ results });
  const failed = results.filter(({ result }) => result === 'failed').length;
  if (failed > 0) throw new Error(`${failed} of ${counted(results.length, 'context')} failed.`);
}

async function add(givenName: string | undefined, flags: AddFlags): Promise<void> {
  const { server, tlsServerName, proxyUrl, force, accountNamespace } = flags;
  const { serviceAccount = false, rotate = false, clusterRole: clusterRoles = [] } = flags;
  const hasAccount = serviceAccount || flags.agent;
  if (!flags.agent && (flags.image ?? flags.agentUrl) !== undefined)
    throw new Error('--image and --agent-url go with --agent.');
  if (!hasAccount && (rotate || clusterRoles.length > 0)) {
    throw new Error(
      '--rotate and --cluster-role go with --service-account or --agent. ' +
        'To rotate any other credential, add the cluster again with the new kubeconfig.',
    );
  }
  if (accountNamespace !== undefined) {
    if (!hasAccount) throw new Error('--account-namespace goes with --service-account or --agent.');
    parseInput(nameSchema, accountNamespace, '--account-namespace');
  }
  if (flags.credentialProviderArg && !flags.credentialProvider) {
    throw new Error('--credential-provider-arg goes with --credential-provider.');
  }
  if (givenName !== undefined) {
    if (flags.allContexts) throw new Error('--all-contexts names each cluster after its context.');
    parseInput(nameSchema, givenName, 'name');
  }
  const settings = parseInput(clusterSettingsSchema.partial(), settingsFrom(flags), 'options');
  if (flags.agent) {
    if (givenName === undefined)
      throw new Error('Name the cluster: rollcall cluster add NAME --agent.');
    return addWithAgent({ name: givenName, ...settings, force }, flags);
  }
  const client = await connect();
  const { loadKubeconfig } = await import('../onboarding/local-kubeconfig.ts');
  const { addCluster, addInCluster } = await import('../onboarding/add-cluster.ts');
  if (flags.inCluster) {
    return report(
      flags,
      await addInCluster(client, { name: givenName ?? 'in-cluster', ...settings, force }),
    );
  }
  const provider = flags.credentialProvider
    ? { name: flags.credentialProvider, args: flags.credentialProviderArg }
    : undefined;
  const kubeconfig = await loadKubeconfig(flags.kubeconfig);

  const addOne: AddOne = async (contextName, chosenName, step = '') => {
    const context = await kubeconfig.select(contextName);
    const name = chosenName ?? nameFromContext(context.name);
    if (!name) throw new Error(`The context "${context.name}" gives no name. Name the cluster.`);
    const registration = { name, ...settings, server, tlsServerName, proxyUrl, force };
    const account = { serviceAccount, accountNamespace, clusterRoles, rotate };
    const request = { context, registration, provider, ...account };
    return addCluster(client, request, `${step}Contacting ${name}`);
  };

  if (flags.allContexts) {
    // A wrong URL or token is one failure, not one for each context.
    await client.call('whoami', {});
    return addAll(kubeconfig.contextNames, flags, addOne);
  }
  report(flags, await addOne(flags.context, givenName));
}

/** The options that mean nothing without a kubeconfig. */
const kubeconfigOptions = [
  'kubeconfig',
  'context',
  'allContexts',
  'server',
  'tlsServerName',
  'proxyUrl',
  'serviceAccount',
  'credentialProvider',
];

export function addClusterAddCommand(cluster: Command): void {
  const command = cluster
    .command('add')
    .description('register a cluster from a kubeconfig or with an agent, or rotate its credential')
    .argument('[name]', 'a DNS label (default: made from the name of the context)')
    .option('--kubeconfig <file>', 'or - for standard input (default: KUBECONFIG, ~/.kube/config)')
    .option('--context <name>', 'the context to send (default: the current one)')
    .addOption(
      new Option('--all-contexts', 'add every context, and report each').conflicts([
        'context',
        'server',
        'tlsServerName',
        'default',
      ]),
    )
    .option('--server <url>', "the address at which Rollcall reaches it, if not the kubeconfig's")
    .option('--tls-server-name <name>', 'the name to expect in its certificate')
    .option('--proxy-url <url>', 'an http, https or socks5 proxy for Rollcall to go through')
    .option('--force', 'accept a cluster known by another name, or another one under this name')
    .addOption(outputOption())
    .optionsGroup('Service account:')
    .option('--service-account', 'use your credential once, to make Rollcall one of its own')
    .option('--account-namespace <name>', 'where it goes (default: where it is, else kube-system)')
    .option('--cluster-role <names>', 'grant it these ClusterRoles too', commaSeparated)
    .option('--rotate', 'issue a new token, register it, then revoke the old one')
    .optionsGroup('No stored secret:')
    .addOption(
      new Option(
        '--credential-provider <name>',
        "have the server run this plugin of its operator's for the context's server",
      ).conflicts('serviceAccount'),
    )
    .option('--credential-provider-arg <text>', 'an argument for that plugin; repeatable', repeated)
    .addOption(
      new Option(
        '--in-cluster',
        'the cluster that the server runs in (needs the root token)',
      ).conflicts(kubeconfigOptions),
    )
    .optionsGroup('Agent, with --account-namespace, --cluster-role and --rotate too:')
    .addOption(
      new Option(
        '--agent',
        'print the manifest of an agent, for a cluster that cannot be dialled',
      ).conflicts([...kubeconfigOptions, 'inCluster']),
    )
    .option('--image <image>', 'an image of Rollcall that the cluster can pull')
    .option(
      '--agent-url <url>',
      "where the agent reaches Rollcall (default: the server's public URL)",
    );

  withSettingFlags(command)
    .addHelpText(
      'after',
      examples(
        'cluster add                                   # the current context',
        'cluster add prod-eu --context prod -l env=prod,region=eu',
        'cluster add prod-eu --service-account --renew # EKS, GKE, AKS',
        'cluster add edge --kubeconfig k3s.yaml --server https://10.0.0.7:6443',
        'cluster add --all-contexts --service-account',
        'cluster add edge --agent --image registry.example.com/rollcall:1 | kubectl apply -f -',
      ),
    )
    .action(add);
}
