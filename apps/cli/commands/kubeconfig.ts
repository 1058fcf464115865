import { Option, type Command } from 'commander';
import type { RollcallClient } from '#client';
import { gatewayUrl } from '#contract';
import { escapeControlsInLines, printNote } from '#terminal';
import { connect } from '../connect.ts';
import { examples } from './options.ts';

/** Argo CD's declarative cluster Secrets. Labels carry over, for ApplicationSets to select by. */
async function argoSecrets(client: RollcallClient, selector: string): Promise<string> {
  const { stringify } = await import('yaml');
  const gateway = await client.call('getGateway', {});
  const { clusters } = await client.call('listClusters', { query: { selector } });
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
  return secrets.map((secret) => stringify(secret, { version: '1.1', lineWidth: 0 })).join('---\n');
}

async function printKubeconfig(flags: { selector?: string; output: string }): Promise<void> {
  const client = await connect();
  const { selector } = flags;
  const caller = await client.call('whoami', {});
  const text =
    flags.output === 'argocd'
      ? await argoSecrets(client, [caller.selector, selector].filter(Boolean).join())
      : await client.kubeconfig({ selector });
  process.stdout.write(escapeControlsInLines(text));
  if (caller.gateway === 'none') {
    printNote('This token may not use the gateway. Ask an admin for one with --gateway.');
  } else if (caller.actor === 'root') {
    printNote('This holds the root token. To share it, use one from "rollcall token create".');
  }
}

export function addKubeconfigCommand(program: Command): void {
  program
    .command('kubeconfig')
    .description("print a kubeconfig for the fleet, with your token and no cluster's credential")
    .option('-l, --selector <selector>', 'only clusters with these labels')
    .addOption(
      new Option('-o, --output <format>', 'or Argo CD cluster Secrets')
        .choices(['yaml', 'argocd'])
        .default('yaml'),
    )
    .addHelpText(
      'after',
      examples(
        'kubeconfig > fleet.yaml',
        'kubeconfig -l env=prod -o argocd | kubectl apply -n argocd -f -',
      ),
    )
    .action(printKubeconfig);
}
