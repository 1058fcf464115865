import { z } from 'zod';
import { programOf } from './aws/command.ts';
import { printable } from './clean-text.ts';
import { connectionSchema, type Connection } from './connection.ts';
import { connectionFromStatic } from './connection-from-static.ts';
import { parseKubeconfig, type Kubeconfig } from './kubeconfig.ts';
import { KubeconfigRefused } from './kubeconfig-refused.ts';
import { canonicalProxyUrl, canonicalServerName } from './server-url.ts';

export interface KubeconfigOptions {
  context?: string;
  server?: string;
  tlsServerName?: string;
  proxyUrl?: string;
  allowInsecureTls: boolean;
  now: Date;
}

type Fields = Record<string, unknown>;

const MAX_UPLOAD_BYTES = 2 ** 20;
const MAX_NAMES_SHOWN = 20;
const FILE_FIELDS = ['client-certificate', 'client-key', 'tokenFile', 'token-file'];
const IMPERSONATION_FIELDS = ['as', 'as-uid', 'as-groups', 'as-user-extra'];
const USE_SERVICE_ACCOUNT = 'Use "rollcall cluster add --service-account"';

const pluginSchema = z.object({ command: z.string().nullish(), name: z.string().nullish() });

const quote = (name: string): string => `"${printable(name, 128)}"`;

function isSet(value: unknown): boolean {
  return typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : !!value;
}

function textOf(fields: Fields, key: string): string | undefined {
  const value = fields[key] ?? '';
  if (typeof value === 'string') return value.trim() || undefined;
  throw new KubeconfigRefused(`The kubeconfig's "${key}" must be text. Put its value in quotes.`);
}

function namesOf(entries: { name: string }[]): string {
  const shown = entries.slice(0, MAX_NAMES_SHOWN).map(({ name }) => quote(name));
  const more = entries.length - shown.length;
  return `${shown.join(', ') || 'none'}${more > 0 ? ` and ${more} more` : ''}`;
}

function named<T extends { name: string }>(entries: T[], kind: string, name: string): T {
  const [entry, twin] = entries.filter((candidate) => candidate.name === name);
  if (entry && !twin) return entry;
  throw new KubeconfigRefused(
    entry
      ? `The kubeconfig has several ${kind}s named ${quote(name)}. Remove all but one.`
      : `The kubeconfig has no ${kind} named ${quote(name)}. Its ${kind}s: ${namesOf(entries)}.`,
  );
}

function selectContext({ contexts, ...config }: Kubeconfig, requested: string | undefined) {
  const name = requested || config['current-context'];
  if (name) return named(contexts, 'context', name).context;
  const [only, another] = contexts;
  if (only && !another) return only.context;
  throw new KubeconfigRefused(
    only
      ? `The kubeconfig has several contexts and selects none. Name one of: ${namesOf(contexts)}.`
      : 'The kubeconfig has no context. Add one with "kubectl config set-context".',
  );
}

function refusePlugins(user: Fields): void {
  const field = ['exec', 'auth-provider'].find((key) => isSet(user[key]));
  if (!field) return;
  const plugin = pluginSchema.safeParse(user[field]).data;
  // Only the program's name is shown: arguments written into the command may be secret.
  const program = programOf(plugin?.command ?? plugin?.name ?? '') || 'unnamed';
  throw new KubeconfigRefused(
    `The user signs in through the ${field} plugin ${quote(program)}, which a server must not ` +
      `run. ${USE_SERVICE_ACCOUNT}, which runs it once on your machine.`,
  );
}

function refuseFiles(fields: Fields, keys: string[]): void {
  const field = keys.find((key) => isSet(fields[key]));
  if (!field) return;
  throw new KubeconfigRefused(
    `"${field}" names a file, and the registry opens none. Use "rollcall cluster add", ` +
      'or send the output of "kubectl config view --raw --flatten --minify".',
  );
}

function refuseOtherIdentities(user: Fields): void {
  const field = IMPERSONATION_FIELDS.find((key) => isSet(user[key]));
  if (field) {
    throw new KubeconfigRefused(
      `The user asks for impersonation ("${field}"), which is not supported. ` +
        "Remove it, or send that identity's own credential.",
    );
  }
  const has = (...keys: string[]) => keys.some((key) => isSet(user[key]));
  if (has('username', 'password') && !has('token', 'client-certificate-data')) {
    throw new KubeconfigRefused(
      'The user has only a username and password, which Kubernetes no longer accepts. ' +
        'Supply a token, or a client certificate and its key.',
    );
  }
}

function skipsVerification(cluster: Fields, allowed: boolean): boolean {
  const value = cluster['insecure-skip-tls-verify'];
  // kubectl reads YAML 1.1, where these words are true as well.
  if (value !== true && !(typeof value === 'string' && /^(true|yes|y|on)$/i.test(value))) {
    return false;
  }
  if (!allowed) {
    throw new KubeconfigRefused(
      '"insecure-skip-tls-verify" would hand the credential to anyone on the way. Supply the ' +
        'CA in "certificate-authority-data", or have the operator set ROLLCALL_ALLOW_INSECURE_TLS.',
    );
  }
  if (isSet(cluster['certificate-authority-data'])) {
    throw new KubeconfigRefused(
      'The cluster has both a CA and "insecure-skip-tls-verify". Remove the second.',
    );
  }
  return true;
}

/** The cluster and the user of the named context, else the current one, else the only one. */
export function readContext(text: string, name?: string): { cluster: Fields; user: Fields } {
  const config = parseKubeconfig(text, MAX_UPLOAD_BYTES);
  const context = selectContext(config, name);
  const { cluster } = named(config.clusters, 'cluster', context.cluster);
  return { cluster, user: context.user ? named(config.users, 'user', context.user).user : {} };
}

/** Takes the one selected context through an allowlist. Opens no file and runs nothing. */
export function connectionFromKubeconfig(text: string, options: KubeconfigOptions): Connection {
  const { cluster, user } = readContext(text, options.context);
  refusePlugins(user);
  refuseFiles(cluster, ['certificate-authority']);
  refuseFiles(user, FILE_FIELDS);
  refuseOtherIdentities(user);
  const insecure = skipsVerification(cluster, options.allowInsecureTls);
  const tlsServerName = options.tlsServerName?.trim() ?? textOf(cluster, 'tls-server-name');
  const proxyUrl = options.proxyUrl?.trim() ?? textOf(cluster, 'proxy-url');
  const credential = {
    server: options.server ?? textOf(cluster, 'server') ?? '',
    caData: textOf(cluster, 'certificate-authority-data'),
    token: textOf(user, 'token'),
    certData: textOf(user, 'client-certificate-data'),
    keyData: textOf(user, 'client-key-data'),
  };
  return connectionSchema.parse({
    ...connectionFromStatic(credential, options),
    ...(tlsServerName && { tlsServerName: canonicalServerName(tlsServerName) }),
    ...(proxyUrl && { proxyUrl: canonicalProxyUrl(proxyUrl) }),
    ...(insecure && { insecure }),
  });
}
