import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import type { CoreV1Api, KubeConfig, KubernetesObjectApi } from '@kubernetes/client-node';
import { RollcallError, type Labels, type Planning } from '#contract';
import { configOf, loadClientNode, type StaticAccess } from './get-config.ts';

export interface ClusterConfiguration {
  labels: Labels;
  ephemeral: boolean;
  /** The cluster's ingress classes. Null if the credential may not list them. */
  ingressClasses: string[] | null;
  planning: Planning;
  /** Whatever else the provider knows. */
  providerState?: unknown;
}

/** Where a program's cluster comes from. Of the first four, the first that is set wins. */
export interface HostEnv extends Partial<Omit<ClusterConfiguration, 'providerState'>> {
  inCluster?: boolean;
  /** One of the given providers, and what to pass to it. */
  provider?: { name: string; config?: unknown };
  static?: StaticAccess;
  /** The path of a kubeconfig file, in which `~` is the home folder. */
  kubeconfig?: string;
  context?: string;
  /** One of the given token providers, which replaces the token. */
  bearerTokenProvider?: string;
  /** The ingress class to use. It must be one that the cluster has. */
  ingressClass?: string;
}

/**
 * Returns a bearer token. It is called before each request, so it should cache the token while that
 * is valid.
 */
export type TokenProvider = () => string | Promise<string>;

export interface Provided extends Partial<ClusterConfiguration> {
  config: KubeConfig;
  token?: TokenProvider;
}

export type HostProvider = (config: unknown) => Provided | Promise<Provided>;

export interface HostProviders {
  providers?: Record<string, HostProvider>;
  tokenProviders?: Record<string, TokenProvider>;
}

export interface Host {
  config: KubeConfig;
  core: CoreV1Api;
  dynamic: KubernetesObjectApi;
  cluster: ClusterConfiguration;
  ingressClass?: string;
  /** The node selector for a deployable: its last override, else the default. */
  nodeSelector: (deployable: string) => Labels;
}

const invalid = (message: string): RollcallError => new RollcallError('invalid_request', message);

function oneOf<Value>(what: string, name: string, known: Record<string, Value> = {}): Value {
  const found = new Map(Object.entries(known)).get(name);
  if (found) return found;
  throw invalid(
    `No ${what} is named ${name}. There are: ${Object.keys(known).join(', ') || 'none'}.`,
  );
}

async function configFromFile(file: string, context?: string): Promise<KubeConfig> {
  const path = resolve(file.replace(/^~(?=$|[/\\])/, homedir));
  const { decodeBuffer } = await import('encoding-sniffer');
  const config = new (await loadClientNode()).KubeConfig();
  const text = decodeBuffer(await readFile(path), { defaultEncoding: 'utf-8' });
  try {
    config.loadFromString(text);
  } catch {
    // The parser's message quotes the file, and with it the credential.
    throw invalid(`${path} is not a kubeconfig. Check it with "kubectl config view".`);
  }
  config.makePathsAbsolute(dirname(path));
  const contexts = Object.fromEntries(config.contexts.map(({ name }) => [name, name]));
  config.setCurrentContext(oneOf('context', context ?? config.currentContext, contexts));
  return config;
}

async function locate(env: HostEnv, { providers }: HostProviders): Promise<Provided> {
  if (env.inCluster) {
    if (!process.env.KUBERNETES_SERVICE_HOST)
      throw invalid('inCluster is set, but this is no pod.');
    const config = new (await loadClientNode()).KubeConfig();
    config.loadFromCluster();
    return { config };
  }
  if (env.provider) return oneOf('provider', env.provider.name, providers)(env.provider.config);
  if (env.static) return { config: await configOf('static', env.static) };
  if (env.kubeconfig) return { config: await configFromFile(env.kubeconfig, env.context) };
  throw invalid('Set one of inCluster, provider, static and kubeconfig.');
}

function useTokenProvider(config: KubeConfig, token: TokenProvider): void {
  config.users = config.users.map(({ token, exec, authProvider, username, ...user }) => user);
  config.addAuthenticator({
    isAuthProvider: () => true,
    async applyAuthentication(_user, options: RequestOptions) {
      options.headers = Object.assign({}, options.headers, {
        Authorization: `Bearer ${await token()}`,
      });
    },
  });
}

async function listIngressClasses(config: KubeConfig): Promise<string[] | null> {
  const { ApiException, NetworkingV1Api } = await loadClientNode();
  try {
    const { items } = await config.makeApiClient(NetworkingV1Api).listIngressClass();
    return items.flatMap(({ metadata }) => metadata?.name ?? []);
  } catch (error) {
    if (error instanceof ApiException && error.code === 403) return null;
    throw error;
  }
}

function checkIngressClass(wanted: string | undefined, supported: string[] | null): void {
  if (wanted === undefined || supported?.includes(wanted)) return;
  throw invalid(
    supported
      ? `The cluster has no ingress class ${wanted}. It has: ${supported.join(', ') || 'none'}.`
      : `The credential may not list ingress classes. Name the cluster's in ingressClasses.`,
  );
}

/**
 * Prepares Kubernetes clients for a host environment. A field set in `env` wins over the same field
 * from its provider.
 *
 * @example
 * const host = await fromHostEnv({ kubeconfig: '~/.kube/config', context: 'prod' });
 * const { items } = await host.core.listNamespace();
 * @throws RollcallError `invalid_request` if `env` names no cluster, or an unknown provider,
 * context or ingress class. Errors from reading the file, the provider or the cluster pass through.
 */
export async function fromHostEnv(env: HostEnv, given: HostProviders = {}): Promise<Host> {
  const { config, ...provided } = await locate(env, given);
  const { bearerTokenProvider, ingressClass } = env;
  const token = bearerTokenProvider
    ? oneOf('token provider', bearerTokenProvider, given.tokenProviders)
    : provided.token;
  if (token) useTokenProvider(config, token);

  const cluster: ClusterConfiguration = {
    labels: { ...provided.labels, ...env.labels },
    ephemeral: env.ephemeral ?? provided.ephemeral ?? false,
    ingressClasses:
      env.ingressClasses ?? provided.ingressClasses ?? (await listIngressClasses(config)),
    planning: env.planning ?? provided.planning ?? {},
    providerState: provided.providerState,
  };
  checkIngressClass(ingressClass, cluster.ingressClasses);

  const { CoreV1Api, KubernetesObjectApi } = await loadClientNode();
  const { defaultNodeSelector = {}, overrideNodeSelector = [] } = cluster.planning;
  return {
    config,
    core: config.makeApiClient(CoreV1Api),
    dynamic: KubernetesObjectApi.makeApiClient(config),
    cluster,
    ingressClass,
    nodeSelector: (wanted) =>
      overrideNodeSelector.findLast(({ deployable }) => deployable === wanted)?.nodeSelector ??
      defaultNodeSelector,
  };
}
