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
  /** Null where the credential may not list them. */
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
  /** A path, in which `~` is the home folder. */
  kubeconfig?: string;
  context?: string;
  /** One of the given token providers, which replaces the token. */
  bearerTokenProvider?: string;
  /** Must be one that the cluster supports. */
  ingressClass?: string;
}

/** Asked before each request, so it should keep a token for as long as that is good. */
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
  /** The last override for a deployable, else the default. */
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

function signWith(config: KubeConfig, token: TokenProvider): void {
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

/** Prepares clients for a host environment. What it states wins over what its provider knows. */
export async function fromHostEnv(env: HostEnv, given: HostProviders = {}): Promise<Host> {
  const { config, ...provided } = await locate(env, given);
  const { bearerTokenProvider, ingressClass } = env;
  const token = bearerTokenProvider
    ? oneOf('token provider', bearerTokenProvider, given.tokenProviders)
    : provided.token;
  if (token) signWith(config, token);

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
