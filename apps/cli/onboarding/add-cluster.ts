import type { RollcallClient } from '#client';
import { RollcallError, type Cluster } from '#contract';
import { withSpinner } from '../terminal/spinner.ts';
import { kubeconfigText } from './local-kubeconfig.ts';
import type { AccountRequest } from './service-account.ts';

export interface AddRequest extends Omit<AccountRequest, 'existing'> {
  serviceAccount: boolean;
}

export interface Added {
  result: 'registered' | 'rotated' | 'updated' | 'unchanged';
  cluster: Cluster;
}

function resultOf(before: Cluster | undefined, after: Cluster): Added['result'] {
  if (before?.uid !== after.uid) return 'registered';
  if (before.credential.generation !== after.credential.generation) return 'rotated';
  return before.revision === after.revision ? 'unchanged' : 'updated';
}

async function findCluster(client: RollcallClient, name: string): Promise<Cluster | undefined> {
  try {
    return await client.call('getCluster', { name });
  } catch (error) {
    if (error instanceof RollcallError && error.code === 'not_found') return undefined;
    throw error;
  }
}

/** Registers or rotates one context, showing `progress` on a terminal meanwhile. */
export async function addCluster(
  client: RollcallClient,
  request: AddRequest,
  progress: string,
): Promise<Added> {
  const { context, registration } = request;
  const existing = await findCluster(client, registration.name);
  let register = (): Promise<Cluster> =>
    client.call('registerCluster', {
      body: { ...registration, kubeconfig: kubeconfigText(context) },
    });
  if (request.serviceAccount) {
    const { prepareServiceAccount } = await import('./service-account.ts');
    register = await prepareServiceAccount(client, { ...request, existing });
  }
  const cluster = await withSpinner(progress, register);
  return { result: resultOf(existing, cluster), cluster };
}
