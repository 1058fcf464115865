import type { RollcallClient } from '#client';
import { type Cluster, type Registration, recogniseProvider } from '#contract';
import { type EksTarget, eksTargetOf } from '#kube';
import { withSpinner } from '#terminal';
import { findCluster } from '../find-cluster.ts';
import { pluginOf } from './exec-plugin.ts';
import { kubeconfigText } from './local-kubeconfig.ts';
import type { AccountRequest, Onboarded } from './service-account.ts';

export interface AddRequest extends Omit<AccountRequest, 'existing'> {
  serviceAccount: boolean;
  /**
   * The credential provider for the server to run. If set, only the context's server and CA are
   * sent.
   */
  provider?: { name: string; args?: string[]; isAws: boolean };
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

/** The EKS cluster that a context's plugin signs for, or that its name gives, else the registered name. */
function eksTargetFor({ context, registration }: AddRequest): EksTarget {
  const plugin = pluginOf(context);
  const [, region, clusterName] =
    /^arn:[^:]+:eks:([^:]+):\d+:cluster\/(.+)$/.exec(context.name) ?? [];
  return (
    (plugin && eksTargetOf(plugin.command, plugin.args)) ?? {
      clusterName: clusterName ?? registration.name,
      region,
    }
  );
}

/** A new cluster that states no provider gets the one that its context shows. */
function withProvider(request: AddRequest): AddRequest {
  const { context, registration } = request;
  const signs = {
    server: String(context.cluster.server),
    context: context.name,
    command: pluginOf(context)?.command,
  };
  const provider =
    registration.provider ?? (request.provider?.isAws ? 'eks' : recogniseProvider(signs));
  return { ...request, registration: { ...registration, provider } };
}

function bodyOf(request: AddRequest): Registration {
  const { context, registration, provider } = request;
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
  const { isAws, ...named } = provider;
  const config = isAws ? { ...eksTargetFor(request) } : undefined;
  return {
    ...rest,
    credentialProvider: { ...named, config, server, caData, tlsServerName, proxyUrl },
  };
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

/** Registers or rotates one context, showing any `progress` on a terminal meanwhile. */
export async function addCluster(
  client: RollcallClient,
  given: AddRequest,
  progress?: string,
): Promise<Added> {
  const existing = await findCluster(client, given.registration.name);
  const request = existing ? given : withProvider(given);
  let register = async (): Promise<Onboarded> => ({
    cluster: await client.call('registerCluster', { body: bodyOf(request) }),
    created: [],
  });
  if (request.serviceAccount) {
    const { prepareServiceAccount } = await import('./service-account.ts');
    register = await prepareServiceAccount(client, { ...request, existing });
  }
  const onboarded = await (progress ? withSpinner(progress, register) : register());
  return { result: resultOf(existing, onboarded), ...onboarded };
}
