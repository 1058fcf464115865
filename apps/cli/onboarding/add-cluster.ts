import type { RollcallClient } from '#client';
import type { Cluster, Registration } from '#contract';
import { withSpinner } from '#terminal';
import { findCluster } from '../find-cluster.ts';
import { kubeconfigText } from './local-kubeconfig.ts';
import type { AccountRequest, Onboarded } from './service-account.ts';

export interface AddRequest extends Omit<AccountRequest, 'existing'> {
  serviceAccount: boolean;
  /**
   * The credential provider for the server to run. If set, only the context's server and CA are
   * sent.
   */
  provider?: { name: string; args?: string[] };
}

export interface Added extends Onboarded {
  result: 'registered' | 'rotated' | 'updated' | 'unchanged';
}

function resultOf(
  before: Cluster | undefined,
  { cluster: after, created }: Onboarded,
): Added['result'] {
  if (before?.uid !== after.uid) return 'registered';
  if (before.credential.generation !== after.credential.generation) return 'rotated';
  return before.revision === after.revision && created.length === 0 ? 'unchanged' : 'updated';
}

function bodyOf({ context, registration, provider }: AddRequest): Registration {
  if (!provider) return { ...registration, kubeconfig: kubeconfigText(context) };
  const field = (key: string): string | undefined => {
    const value = context.cluster[key];
    return typeof value === 'string' ? value : undefined;
  };
  const {
    server = field('server') ?? '',
    tlsServerName = field('tls-server-name'),
    proxyUrl = field('proxy-url'),
    ...rest
  } = registration;
  const caData = field('certificate-authority-data');
  return { ...rest, credentialProvider: { ...provider, server, caData, tlsServerName, proxyUrl } };
}

export async function addInCluster(
  client: RollcallClient,
  registration: Registration,
): Promise<Added> {
  const existing = await findCluster(client, registration.name);
  const cluster = await client.call('registerCluster', {
    body: { ...registration, inCluster: true },
  });
  const onboarded = { cluster, created: [] };
  return { result: resultOf(existing, onboarded), ...onboarded };
}

/** Registers or rotates one context, showing `progress` on a terminal meanwhile. */
export async function addCluster(
  client: RollcallClient,
  request: AddRequest,
  progress: string,
): Promise<Added> {
  const existing = await findCluster(client, request.registration.name);
  let register = async (): Promise<Onboarded> => ({
    cluster: await client.call('registerCluster', { body: bodyOf(request) }),
    created: [],
  });
  if (request.serviceAccount) {
    const { prepareServiceAccount } = await import('./service-account.ts');
    register = await prepareServiceAccount(client, { ...request, existing });
  }
  const onboarded = await withSpinner(progress, register);
  return { result: resultOf(existing, onboarded), ...onboarded };
}
