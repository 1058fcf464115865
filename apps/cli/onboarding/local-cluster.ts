import {
  ApiException,
  CoreV1Api,
  createConfiguration,
  KubeConfig,
  KubernetesObjectApi,
  RbacAuthorizationV1Api,
  ServerConfiguration,
  type AuthenticationV1TokenRequest,
  type KubernetesObject,
  type V1Secret,
} from '@kubernetes/client-node';
import { z } from 'zod';
import { environmentProxy } from '#outbound';
import { messageOf } from '#terminal';
import { runExecPlugin } from './exec-plugin.ts';
import type { LocalContext } from './local-kubeconfig.ts';

export interface NamedObject extends KubernetesObject {
  kind: string;
  metadata: NonNullable<KubernetesObject['metadata']> & { name: string };
}

const REQUEST_TIMEOUT_MS = 20_000;

export const describeObject = ({ kind, metadata: { namespace, name } }: NamedObject): string =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`;

/** The server's own explanation. ApiException's message would add every header of the reply. */
function reasonOf(error: unknown): string {
  if (!(error instanceof ApiException)) {
    const timedOut = error instanceof Error && error.name === 'AbortError';
    return timedOut ? `no answer in ${REQUEST_TIMEOUT_MS / 1000}s` : messageOf(error);
  }
  try {
    return z.object({ message: z.string() }).parse(JSON.parse(String(error.body))).message;
  } catch {
    return `HTTP ${error.code}`;
  }
}

const unlessStatus =
  (status: number) =>
  (error: unknown): undefined => {
    if (error instanceof ApiException && error.code === status) return undefined;
    throw error;
  };

async function signIn(context: LocalContext): Promise<LocalContext['user']> {
  const { exec, ...user } = context.user;
  if (!exec) return { ...user, token: typeof user.token === 'string' ? user.token.trim() : null };
  const { token, clientCertificateData, clientKeyData } = await runExecPlugin(context);
  const pem = clientCertificateData &&
    clientKeyData && {
      'client-certificate-data': btoa(clientCertificateData),
      'client-key-data': btoa(clientKeyData),
    };
  return { ...user, token, ...pem };
}

/** A cluster as the person at this machine reaches it, with their own credential. */
export class LocalCluster {
  /** The server and any proxy, for messages. */
  readonly #route: string;
  readonly #objects: KubernetesObjectApi;
  readonly #core: CoreV1Api;
  readonly #rbac: RbacAuthorizationV1Api;

  static async open(context: LocalContext): Promise<LocalCluster> {
    const { server, 'proxy-url': given } = context.cluster;
    const proxy = given || environmentProxy(String(server), process.env);
    const config = new KubeConfig();
    config.loadFromString(
      JSON.stringify({
        'current-context': 'local',
        contexts: [{ name: 'local', context: { cluster: 'local', user: 'local' } }],
        clusters: [{ name: 'local', cluster: { ...context.cluster, 'proxy-url': proxy } }],
        users: [{ name: 'local', user: await signIn(context) }],
      }),
    );
    return new LocalCluster(config);
  }

  private constructor(config: KubeConfig) {
    const { server = '', proxyUrl } = config.getCurrentCluster() ?? {};
    this.#route = proxyUrl ? `${server} through ${URL.parse(proxyUrl)?.host}` : server;
    const configuration = createConfiguration({
      baseServer: new ServerConfiguration(server, {}),
      authMethods: { default: config },
      promiseMiddleware: [
        {
          pre(request) {
            request.setSignal(AbortSignal.timeout(REQUEST_TIMEOUT_MS));
            return Promise.resolve(request);
          },
          post: (response) => Promise.resolve(response),
        },
      ],
    });
    this.#objects = new KubernetesObjectApi(configuration);
    this.#core = new CoreV1Api(configuration);
    this.#rbac = new RbacAuthorizationV1Api(configuration);
  }

  #attempt<Result>(what: string, request: Promise<Result>): Promise<Result> {
    return request.catch((cause: unknown) => {
      throw new Error(`Cannot ${what} at ${this.#route} with your kubeconfig: ${reasonOf(cause)}`, {
        cause,
      });
    });
  }

  read<Found extends NamedObject>(object: Found): Promise<Found | undefined> {
    const request = this.#objects.read<Found>(object).catch(unlessStatus(404));
    return this.#attempt(`read ${describeObject(object)}`, request);
  }

  create<Made extends NamedObject>(object: Made): Promise<Made> {
    return this.#attempt(`create ${describeObject(object)}`, this.#objects.create(object));
  }

  async replace(object: NamedObject): Promise<void> {
    await this.#attempt(`update ${describeObject(object)}`, this.#objects.replace(object));
  }

  async delete(object: NamedObject): Promise<void> {
    const request = this.#objects.delete(object).catch(unlessStatus(404));
    await this.#attempt(`delete ${describeObject(object)}`, request);
  }

  async listSecrets(namespace: string, labelSelector: string): Promise<(V1Secret & NamedObject)[]> {
    const request = this.#core.listNamespacedSecret({ namespace, labelSelector });
    const { items } = await this.#attempt(`list Secrets in ${namespace}`, request);
    return items.map((secret) => ({
      ...secret,
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: '', ...secret.metadata },
    }));
  }

  /** The namespaces of the accounts in these ClusterRoleBindings; none if they may not be listed. */
  async boundNamespaces(labelSelector: string): Promise<string[]> {
    const request = this.#rbac.listClusterRoleBinding({ labelSelector }).catch(unlessStatus(403));
    const { items = [] } = (await this.#attempt('list ClusterRoleBindings', request)) ?? {};
    return items.flatMap(({ subjects = [] }) => subjects.flatMap((one) => one.namespace ?? []));
  }

  async requestToken(
    account: { namespace: string; name: string },
    spec: AuthenticationV1TokenRequest['spec'],
  ): Promise<string> {
    const request = this.#core.createNamespacedServiceAccountToken({ ...account, body: { spec } });
    return (await this.#attempt('request a token', request)).status?.token ?? '';
  }
}
