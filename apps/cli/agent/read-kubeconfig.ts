// A process of its own, which sends the agent the connection of a kubeconfig's current context.
import { type Connection, connectionFromKubeconfig } from '#kube';
import { messageOf } from '#terminal';
import { kubeconfigText, loadKubeconfig } from '../onboarding/local-kubeconfig.ts';
import type { KubeconfigReading } from './run-agent.ts';

async function readConnection(file: string | undefined): Promise<Connection> {
  const context = await (await loadKubeconfig(file)).select();
  if (context.user.exec || context.user['auth-provider']) {
    throw new Error(
      'The agent runs no credential plugin. Give it a token or a client certificate, or run it in a pod.',
    );
  }
  const options = { allowInsecureTls: false, now: new Date() };
  return connectionFromKubeconfig(kubeconfigText(context), options);
}

const reading: KubeconfigReading = await readConnection(process.argv[2]).then(
  (connection) => ({ connection }),
  (error: unknown) => ({ problem: messageOf(error) }),
);
process.send?.(reading);
