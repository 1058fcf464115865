import type { Command } from 'commander';
import { examples } from './options.ts';

const environment = `
Environment:
  ROLLCALL_URL               the server, over https (or http on loopback)
  ROLLCALL_AGENT_TOKEN       the cluster's agent token
  ROLLCALL_AGENT_TOKEN_FILE  a file that holds it
  ROLLCALL_CA_FILE           a CA to trust for the server, beside the system's
  HTTPS_PROXY, NO_PROXY      the proxy through which to reach the server`;

export function addAgentCommand(program: Command): void {
  program
    .command('agent')
    .description('run in a cluster that Rollcall cannot dial, and dial out from there')
    .option('--kubeconfig <file>', "use its current context (default: the pod's service account)")
    .addHelpText('after', environment)
    .addHelpText('after', examples('agent', 'agent --kubeconfig /etc/rancher/k3s/k3s.yaml'))
    .action(async ({ kubeconfig }: { kubeconfig?: string }) =>
      (await import('../agent/run-agent.ts')).runAgent(kubeconfig),
    );
}
