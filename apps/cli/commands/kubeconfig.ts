import { statSync } from 'node:fs';
import { Option, type Command } from 'commander';
import { mayUseGateway, type RollcallClient, rightsOf } from '#client';
import { commonNamespaces, gatewayUrl, joinSelectors, type Whoami } from '#contract';
import { counted, escapeControlsInLines, print, printNote } from '#terminal';
import { connect, signedInServer } from '../connect.ts';
import type { FleetConfig } from '../kubeconfig/fleet-config.ts';
import { examples } from './options.ts';

interface Flags {
  selector?: string;
  output: string;
  merge?: boolean;
}

/** Argo CD's declarative cluster Secrets. Labels carry over, for ApplicationSets to select by. */
async function argoSecrets(client: RollcallClient, caller: Whoami, only?: string): Promise<string> {
  if (await signedInServer())
    throw new Error(
      'A sign-in lasts minutes. For Argo CD, set ROLLCALL_TOKEN to one from "rollcall token create".',
    );
  const { toYaml } = await import('../kubeconfig/fleet-config.ts');
  const gateway = await client.call('getGateway', {});
  const selector = joinSelectors(caller.selector, caller.scope, only);
  const listed = await client.call('listClusters', { query: { selector } });
  const clusters = listed.clusters.flatMap((cluster) => {
    const namespaces = commonNamespaces(cluster.namespaces, caller.namespaces ?? []);
    return namespaces ? { ...cluster, namespaces } : [];
  });
  const tlsClientConfig = { insecure: false, caData: gateway.caData };
  const secrets = clusters.map(({ name, labels, namespaces }) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {
      name: `rollcall.${gateway.org}.${name}`,
      labels: { ...labels, 'argocd.argoproj.io/secret-type': 'cluster' },
    },
    type: 'Opaque',
    stringData: {
      name,
      server: gatewayUrl(gateway, name),
      namespaces: namespaces.join() || undefined,
      config: JSON.stringify({ bearerToken: client.token, tlsClientConfig }),
    },
  }));
  return secrets.map(toYaml).join('---\n');
}

/** The server's kubeconfig. For a signed-in person, a plugin takes the place of the token. */
async function fleetConfig(client: RollcallClient, selector?: string): Promise<FleetConfig> {
  const { parseFleetConfig } = await import('../kubeconfig/fleet-config.ts');
  const { execUser } = await import('../kubeconfig/exec-user.ts');
  const config = parseFleetConfig(await client.kubeconfig({ selector }));
  const url = await signedInServer();
  return url ? { ...config, users: [{ ...config.users[0], user: execUser(url) }] } : config;
}

async function textFor(
  client: RollcallClient,
  caller: Whoami,
  { output, selector }: Flags,
): Promise<string> {
  if (output === 'argocd') return argoSecrets(client, caller, selector);
  if (!(await signedInServer())) return client.kubeconfig({ selector });
  const { toYaml } = await import('../kubeconfig/fleet-config.ts');
  return toYaml(await fleetConfig(client, selector));
}

async function merge(client: RollcallClient, caller: Whoami, selector?: string): Promise<void> {
  const { mergeIntoOwnFile } = await import('../kubeconfig/merge-file.ts');
  const { url, org } = await client.call('getGateway', {});
  const { file, contexts, removed, lostCurrent } = await mergeIntoOwnFile(
    await fleetConfig(client, selector),
    {
      owner: `rollcall:${org}@${url.replace('https://', '')}`,
      prune: !selector,
      reaches: (name) =>
        rightsOf(caller).some(
          ({ gateway, namespaces = [] }) =>
            gateway !== 'none' && commonNamespaces(namespaces, [name]),
        ),
    },
  );
  print(
    `Merged ${counted(contexts.size, 'context')} into ${file}. See "kubectl config get-contexts".`,
  );
  for (const [cluster, name] of contexts) {
    if (name !== cluster)
      printNote(`You have another context named ${cluster}, so this one is ${name}.`);
  }
  if (removed.length > 0) printNote(`Removed what you no longer reach: ${removed.join(', ')}.`);
  if (lostCurrent)
    printNote(
      'Your current context was among them. Choose another with "kubectl config use-context".',
    );
  if (!(await signedInServer()) && statSync(file).mode & 0o044)
    printNote(`Others can read ${file}, which now holds your token. Run "chmod 600" on it.`);
}

async function kubeconfig(flags: Flags): Promise<void> {
  const client = await connect();
  const caller = await client.call('whoami', {});
  if (flags.merge) await merge(client, caller, flags.selector);
  else process.stdout.write(escapeControlsInLines(await textFor(client, caller, flags)));
  if (!mayUseGateway(caller)) {
    printNote(
      caller.grants
        ? 'You may not use the gateway. Ask an admin for a grant with --gateway.'
        : 'This token may not use the gateway. Ask an admin for one with --gateway.',
    );
  } else if (caller.actor === 'root') {
    printNote('This holds the root token. To share it, use one from "rollcall token create".');
  }
}

export function addKubeconfigCommand(program: Command): void {
  program
    .command('kubeconfig')
    .description("print a kubeconfig for your clusters, with no cluster's credential")
    .option('-l, --selector <selector>', 'only clusters with these labels')
    .addOption(
      new Option('-o, --output <format>', 'or Argo CD cluster Secrets')
        .choices(['yaml', 'argocd'])
        .default('yaml'),
    )
    .addOption(
      new Option('--merge', 'add its contexts to your own kubeconfig, and print none').conflicts(
        'output',
      ),
    )
    .addHelpText(
      'after',
      examples(
        'kubeconfig --merge',
        'kubeconfig > fleet.yaml',
        'kubeconfig -l env=prod -o argocd | kubectl apply -n argocd -f -',
      ),
    )
    .action(kubeconfig);
}
