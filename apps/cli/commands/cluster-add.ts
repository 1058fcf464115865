import { Option, type Command } from 'commander';
import { nameFromContext, type RollcallClient } from '#client';
import { clusterSettingsSchema, nameSchema, parseInput } from '#contract';
import { connect } from '../connect.ts';
import type { AddRequest } from '../onboarding/add-cluster.ts';
import type { LocalContext } from '../onboarding/local-kubeconfig.ts';
import { addAllContexts } from './cluster-add-all.ts';
import { reportAdded } from './cluster-add-view.ts';
import { addWithAgent, type AgentFlags } from './cluster-agent.ts';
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

async function providerOf(
  client: RollcallClient,
  flags: AddFlags,
): Promise<AddRequest['provider']> {
  const { credentialProvider: name, credentialProviderArg: args } = flags;
  if (!name) return undefined;
  const { providers } = await client.call('listProviders', {});
  return { name, args, isAws: providers.some((one) => one.name === name && one.kind === 'aws') };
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
  if (flags.output === 'csv' && !flags.allContexts)
    throw new Error('-o csv goes with --all-contexts. For one cluster, use -o json.');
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
    return reportAdded(
      flags,
      await addInCluster(client, { name: givenName ?? 'in-cluster', ...settings, force }),
    );
  }
  const provider = await providerOf(client, flags);
  const kubeconfig = await loadKubeconfig(flags.kubeconfig);

  function requestFor(context: LocalContext): AddRequest {
    const name = givenName ?? nameFromContext(context.name);
    if (!name) throw new Error(`The context "${context.name}" gives no name. Name the cluster.`);
    const registration = { name, ...settings, server, tlsServerName, proxyUrl, force };
    const account = { serviceAccount, accountNamespace, clusterRoles, rotate };
    return { context, registration, provider, ...account };
  }

  if (flags.allContexts) {
    // A wrong URL or token is one failure, not one for each context.
    await client.call('whoami', {});
    return addAllContexts(kubeconfig, flags, (context) => addCluster(client, requestFor(context)));
  }
  const request = requestFor(await kubeconfig.select(flags.context));
  reportAdded(flags, await addCluster(client, request, `Contacting ${request.registration.name}`));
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
      new Option('--all-contexts', 'add every context, 8 at a time, and report each').conflicts([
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
    .addOption(outputOption('csv'))
    .optionsGroup('Service account:')
    .option('--service-account', 'use your credential once, to make Rollcall one of its own')
    .option('--account-namespace <name>', 'where it goes (default: where it is, else kube-system)')
    .option('--cluster-role <names>', 'grant it these ClusterRoles too', commaSeparated)
    .option('--rotate', 'issue a new token, register it, then revoke the old one')
    .optionsGroup('No stored secret:')
    .addOption(
      new Option(
        '--credential-provider <name>',
        'have the server get the credential from this provider; see "rollcall provider list"',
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
        'cluster add --all-contexts --credential-provider aws',
        'cluster add edge --agent --image registry.example.com/rollcall:1 | kubectl apply -f -',
      ),
    )
    .action(add);
}
