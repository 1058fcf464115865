import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { holdsRole, NoAnswerError, type RollcallClient } from '#client';
import { clusterSettingsSchema, type Cluster, type Registration } from '#contract';
import { messageOf } from '#terminal';
import { replaceSettings } from '../replace-settings.ts';
import {
  ACCOUNT_NAME,
  accountObjects,
  checkGrants,
  DEFAULT_NAMESPACE,
  MANAGED_BY,
  newSecret,
  ownerLabels,
  role,
  TOKEN_SECRET,
  type Secret,
} from './account-objects.ts';
import { describeObject, LocalCluster, type NamedObject } from './local-cluster.ts';
import { kubeconfigText, type LocalContext } from './local-kubeconfig.ts';
import { OwnedObjects } from './owned-objects.ts';
import { takeTurns } from './take-turns.ts';

export interface AccountRequest {
  context: LocalContext;
  /** Everything but the credential. */
  registration: Registration;
  /** The cluster that already has the name. */
  existing?: Cluster;
  clusterRoles: string[];
  rotate: boolean;
  /** The account's namespace. By default it is where the account already is, else kube-system. */
  accountNamespace?: string;
}

export interface Onboarded {
  cluster: Cluster;
  /** The objects that were made in the cluster, such as "ClusterRoleBinding rollcall:view". */
  created: string[];
  /** What could not be granted. */
  warnings?: string[];
}

const TOKEN_WAIT_MS = 30_000;
const RENEWED_TOKEN_SECONDS = 7 * 24 * 3600;

async function checkRolesExist(local: LocalCluster, names: string[]): Promise<void> {
  for (const name of names) {
    if (await local.read(role(name))) continue;
    throw new Error(`The cluster has no ClusterRole ${name}. See "kubectl get clusterroles".`);
  }
}

async function checkNamespaceExists(local: LocalCluster, name: string): Promise<void> {
  if (await local.read({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })) return;
  throw new Error(`The cluster has no namespace ${name}. Run "kubectl create namespace ${name}".`);
}

/**
 * A registration's Secrets, newest first. Anyone can label a Secret in a namespace of their own, so
 * only namespaces that were asked for, or that a ClusterRoleBinding names, are searched.
 */
async function findSecrets(
  local: LocalCluster,
  owner: Record<string, string>,
  namespace = DEFAULT_NAMESPACE,
): Promise<Secret[]> {
  const selector = Object.entries(owner).map((label) => label.join('='));
  const namespaces = new Set([
    namespace,
    ...(await local.boundNamespaces(`${MANAGED_BY}=rollcall`)),
  ]);
  const found = await Promise.all(
    [...namespaces].map((each) => local.listSecrets(each, selector.join(','))),
  );
  const createdAt = ({ metadata }: Secret): number => Number(metadata.creationTimestamp);
  return found.flat().sort((a, b) => createdAt(b) - createdAt(a));
}

async function storedToken(local: LocalCluster, secret: Secret): Promise<string> {
  for (const deadline = Date.now() + TOKEN_WAIT_MS; Date.now() < deadline; await sleep(100)) {
    const token = (await local.read(secret))?.data?.token;
    if (token) return atob(token);
  }
  throw new Error(
    `The cluster put no token into ${describeObject(secret)} in ${TOKEN_WAIT_MS / 1000}s. ` +
      'Check that kube-controller-manager runs, or add --renew, which does not need it.',
  );
}

function boundToken(local: LocalCluster, { metadata }: Secret): Promise<string> {
  const { namespace = DEFAULT_NAMESPACE, name, uid } = metadata;
  const account = { namespace, name: ACCOUNT_NAME };
  return local.requestToken(account, {
    audiences: [],
    expirationSeconds: RENEWED_TOKEN_SECONDS,
    boundObjectRef: { apiVersion: 'v1', kind: 'Secret', name, uid },
  });
}

/**
 * A digest of how the registry reaches the cluster. It shows a change in these details, which the
 * registry keeps sealed.
 */
function routeDigest({ context, registration }: AccountRequest): string {
  const { server, tlsServerName, proxyUrl } = registration;
  const route = [
    kubeconfigText({ ...context, name: '', user: {} }),
    server,
    tlsServerName,
    proxyUrl,
  ];
  return createHash('sha256').update(JSON.stringify(route)).digest('base64');
}

/** Whether the name still stands for the server that the request gives. */
function hasServer({ endpoint }: Cluster, { context, registration }: AccountRequest): boolean {
  const plain = (url: string) => URL.parse(url)?.href.replace(/\/+$/, '');
  return plain(endpoint) === plain(registration.server ?? String(context.cluster.server));
}

/**
 * Whether an object is the service account. If that had to be created again, its old tokens are
 * invalid, although the cluster's cache may accept them for seconds.
 */
const isAccount = ({ kind }: NamedObject): boolean => kind === 'ServiceAccount';

/** A cluster is worth watching without its checks, so each failure here is only a warning. */
async function grantChecks(
  owned: OwnedObjects,
  namespace: string,
  bound: string[],
): Promise<string[]> {
  const warnings: string[] = [];
  for (const { role, binding } of checkGrants(namespace, bound)) {
    try {
      await owned.ensureRules(role);
      await owned.ensure(binding);
    } catch (error) {
      warnings.push(`Some checks will show Forbidden. ${messageOf(error)}`);
    }
  }
  return warnings;
}

async function undo(owned: OwnedObjects, cause: unknown): Promise<never> {
  if (owned.created.length === 0) throw cause;
  const lines = [messageOf(cause)];
  if (cause instanceof NoAnswerError) {
    lines.push('The token may be registered, so it was kept. Run the same command again.');
  } else {
    const failures = await owned.remove(owned.created);
    lines.push(
      ...(failures.length > 0 ? failures : ['What was created in the cluster is removed.']),
    );
  }
  throw new Error(lines.join('\n'), { cause });
}

/** Two contexts may lead to one cluster, and one that fails removes the account that it made there. */
const inCluster = takeTurns();

/**
 * Signs in to a cluster with the local credential, and returns the step that creates Rollcall's
 * service account and registers its token. They are apart because signing in may prompt.
 */
export async function prepareServiceAccount(
  client: RollcallClient,
  request: AccountRequest,
): Promise<() => Promise<Onboarded>> {
  const caller = await client.call('whoami', {});
  const { registration, existing } = request;
  if (!holdsRole(caller, 'editor'))
    throw new Error('Adding a cluster needs an editor or admin token.');
  if (registration.impersonate && !existing?.impersonate && !holdsRole(caller, 'admin'))
    throw new Error('--impersonate needs the role admin. Ask an admin to run this.');
  const local = await LocalCluster.open(request.context);
  return async () => {
    const system = {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: 'kube-system', uid: '' },
    };
    const identity = (await local.read(system).catch(() => undefined))?.metadata.uid;
    const owner = ownerLabels(caller.org, registration.name);
    return inCluster(identity ?? String(request.context.cluster.server), () =>
      register(client, local, owner, request),
    );
  };
}

async function register(
  client: RollcallClient,
  local: LocalCluster,
  owner: Record<string, string>,
  request: AccountRequest,
): Promise<Onboarded> {
  const { context, registration, existing, clusterRoles, rotate, accountNamespace } = request;
  const renew = registration.renew ?? existing?.renew ?? false;
  const impersonate = registration.impersonate ?? existing?.impersonate ?? false;
  const route = routeDigest(request);

  await checkRolesExist(local, clusterRoles);
  if (accountNamespace) await checkNamespaceExists(local, accountNamespace);
  const secrets = await findSecrets(local, owner, accountNamespace);
  const namespace = accountNamespace ?? secrets[0]?.metadata.namespace ?? DEFAULT_NAMESPACE;
  const fits = ({ type, data, metadata }: Secret): boolean =>
    metadata.namespace === namespace && (renew ? data?.route === route : type === TOKEN_SECRET);
  const kept = rotate ? undefined : secrets.find(fits);

  const owned = new OwnedObjects(local);
  const warnings: string[] = [];

  async function establish(): Promise<Cluster> {
    for (const object of accountObjects(namespace, clusterRoles, { renew, impersonate }))
      await owned.ensure(object);
    const bound = registration.namespaces ?? existing?.namespaces ?? [];
    warnings.push(...(await grantChecks(owned, namespace, bound)));
    // Each TokenRequest gives another token, so one that Rollcall still renews is left in place.
    const isOurs = kept && secrets.length === 1 && !owned.created.some(isAccount);
    if (isOurs && renew && existing?.renew && hasServer(existing, request)) {
      const { connected } = await client.call('getClusterStatus', { name: existing.name });
      const settings = clusterSettingsSchema.partial().strip().parse(registration);
      if (connected) {
        await client.call('refreshCluster', { name: existing.name });
        return replaceSettings(client, existing, settings);
      }
    }
    const secret =
      kept ??
      (await owned.create({
        ...newSecret(namespace, owner, renew),
        data: renew ? { route } : undefined,
      }));
    const token = await (renew ? boundToken : storedToken)(local, secret);
    const kubeconfig = kubeconfigText({ ...context, user: { token } });
    return client.call('registerCluster', { body: { ...registration, renew, kubeconfig } });
  }

  const cluster = await establish().catch((error: unknown) => undo(owned, error));
  const failures = await owned.remove(secrets.filter((secret) => secret !== kept));
  const created = [
    ...owned.created.map(describeObject),
    ...owned.extended.map((one) => `rules in ${describeObject(one)}`),
  ];
  if (failures.length === 0) return { cluster, created, ...(warnings.length > 0 && { warnings }) };
  throw new Error(
    ['The new token is registered, but an old one still works.', ...failures].join('\n'),
  );
}
