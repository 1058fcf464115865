import { z } from 'zod';
import { joinSelectors, nameFromContext, parseInput, toDnsLabel } from '#contract';
import { parseJson, type Provider } from '#kube';
import type { KubeObject } from '#syncer';
import {
  cannotImport,
  type Entry,
  entryOf,
  type HubStrategy,
  type SourceContext,
} from './entry.ts';
import { withAwsProvider, withProviderFor } from './plugins.ts';
import { SECRETS, secretText } from './secret.ts';

const TYPE_LABEL = 'argocd.argoproj.io/secret-type';
const IN_CLUSTER = /^https:\/\/kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?\/?([?#]|$)/i;

/** Go writes a field that is not set as null or as ''. */
const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);

/** An object whose keys may be in any case, as Go reads JSON. */
function goObject<Shape extends z.ZodRawShape>(shape: Shape) {
  const spellings = new Map(Object.keys(shape).map((key) => [key.toLowerCase(), key]));
  return z
    .record(z.string(), z.unknown())
    .transform((given): unknown =>
      Object.fromEntries(
        Object.entries(given).map(([key, value]) => [
          spellings.get(key.toLowerCase()) ?? '',
          value,
        ]),
      ),
    )
    .pipe(z.object(shape));
}

const configSchema = goObject({
  bearerToken: text,
  username: text,
  proxyUrl: text,
  tlsClientConfig: goObject({
    insecure: z.boolean().nullish(),
    serverName: text,
    caData: text,
    certData: text,
    keyData: text,
  }).nullish(),
  awsAuthConfig: goObject({ clusterName: z.string(), roleARN: text }).nullish(),
  execProviderConfig: goObject({
    command: z.string(),
    args: z.array(z.string()).nullish(),
    env: z.record(z.string(), z.string()).nullish(),
    config: z.unknown().optional(),
  }).nullish(),
});

function readConfig(secret: KubeObject): z.output<typeof configSchema> {
  const json = parseJson(z.looseObject({}), secretText(secret, 'config') ?? '{}');
  if (json) return parseInput(configSchema, json, "Secret's config");
  throw cannotImport("The Secret's config is not a JSON object. Correct it.");
}

function credentialOf(secret: KubeObject, server: string, providers: Provider[]): object {
  const {
    tlsClientConfig: tls,
    proxyUrl,
    awsAuthConfig,
    execProviderConfig,
    ...user
  } = readConfig(secret);
  const route = { server, caData: tls?.caData, tlsServerName: tls?.serverName, proxyUrl };
  if (awsAuthConfig) {
    const { clusterName, roleARN: roleArn } = awsAuthConfig;
    return withAwsProvider(providers, route, { clusterName, roleArn });
  }
  if (execProviderConfig) {
    const { args, env, ...plugin } = execProviderConfig;
    return withProviderFor(providers, route, { ...plugin, args: args ?? [], env: env ?? {} });
  }
  const cluster = {
    server,
    'certificate-authority-data': tls?.caData,
    'tls-server-name': tls?.serverName,
    'proxy-url': proxyUrl,
    'insecure-skip-tls-verify': tls?.insecure,
  };
  const credential = {
    token: user.bearerToken,
    username: user.username,
    'client-certificate-data': tls?.certData,
    'client-key-data': tls?.keyData,
  };
  const kubeconfig = JSON.stringify({
    contexts: [{ name: 'argo', context: { cluster: 'argo', user: 'argo' } }],
    clusters: [{ name: 'argo', cluster }],
    users: [{ name: 'argo', user: credential }],
  });
  return { kubeconfig };
}

/** Argo CD's names are free text, and often a context's name, an ARN or the server's URL. */
function nameOf(secret: KubeObject): string {
  const given = secretText(secret, 'name')?.slice(0, 2048);
  const url = given && /^https?:\/\//i.test(given) && URL.parse(given);
  // Without a port, team/prod/eu is a path, and no context of OpenShift.
  const plain = given?.includes(':') ? given : given?.replaceAll('/', '-');
  const name = url ? toDnsLabel(url.host + url.pathname) : plain && nameFromContext(plain);
  return name || (toDnsLabel(secret.metadata.name) ?? '');
}

/** Whether `rollcall kubeconfig -o argocd` wrote it, so that its server is Rollcall's gateway. */
function leadsToGateway({ metadata }: KubeObject, server: string, publicUrl: string): boolean {
  const [, org, cluster] = /\/k8s\/([a-z\d-]+)\/([a-z\d-]+)\/?$/.exec(server) ?? [];
  if (!cluster) return false;
  return (
    metadata.name.includes(`rollcall.${org}.${cluster}`) || server.startsWith(`${publicUrl}/k8s/`)
  );
}

function toEntry(secret: KubeObject, { source, providers, publicUrl }: SourceContext): Entry {
  const server = secretText(secret, 'server') ?? '';
  const labels = { ...secret.metadata.labels };
  delete labels[TYPE_LABEL];
  const ownSecret = leadsToGateway(secret, server, publicUrl)
    ? "It leads to Rollcall's own gateway, so its cluster is registered already."
    : undefined;
  return {
    ...entryOf(secret),
    name: nameOf(secret),
    labels,
    skip: IN_CLUSTER.test(server)
      ? `It is the hub itself, which is registered as ${source.cluster}.`
      : ownSecret,
    read() {
      const namespaces = secretText(secret, 'namespaces')?.split(',') ?? [];
      return {
        ...credentialOf(secret, server, providers),
        namespaces: [...new Set(namespaces.map((name) => name.trim()).filter(Boolean))],
      };
    },
  };
}

/** Argo CD's cluster Secrets. */
export const argoCd = (context: SourceContext): HubStrategy => ({
  watches: [
    {
      resource: SECRETS,
      labelSelector: joinSelectors(`${TYPE_LABEL}=cluster`, context.source.labelSelector),
    },
  ],
  entriesOf: ([secrets = []]) => secrets.map((secret) => toEntry(secret, context)),
});
