import { z } from 'zod';
import { printable } from './clean-text.ts';
import { type Connection, connectionSchema } from './connection.ts';
import { KubeconfigRefused } from './kubeconfig-refused.ts';
import { canonicalCa } from './pem.ts';
import { canonicalProxyUrl, canonicalServer, canonicalServerName } from './server-url.ts';

const providerSchema = z.strictObject({
  name: z.string().min(1),
  orgs: z.array(z.string()).min(1),
  servers: z
    .array(z.string().regex(/^(https?|socks5):\/\/[^/]/, 'must be like https://*.example.com'))
    .min(1),
  execConfig: z.object({
    apiVersion: z.string().startsWith('client.authentication.k8s.io/'),
    command: z.string().min(1),
    args: z.array(z.string()).nullish(),
    env: z.array(z.strictObject({ name: z.string(), value: z.string() })).nullish(),
    provideClusterInfo: z.boolean().nullish(),
  }),
  profileSourcedCLIArgsPolicy: z.enum(['Ignore', 'Append']).default('Ignore'),
  profileSourcedEnvVarsPolicy: z.enum(['Ignore', 'AppendIfNotExists', 'Replace']).default('Ignore'),
});
export type Provider = z.infer<typeof providerSchema>;

export const providerFileSchema = z.strictObject({ providers: z.array(providerSchema) });

/** Variables through which a tenant could choose the code that runs. */
const LOADS_CODE = /^(LD_|DYLD_|PYTHON|PERL|RUBY|NODE_|BASH_|(PATH|HOME|ENV)$)/i;

/** `*` stands for any text inside the host or the port. A pattern without a path allows any. */
function covers(pattern: string, url: string): boolean {
  const literals = pattern.replace(/\/$/, '').split('*');
  const escaped = literals.map((text) => text.replace(/\W/g, '\\$&'));
  return new RegExp(`^${escaped.join('[a-z0-9.-]+')}(/|$)`, 'i').test(url);
}

/** The provider that a connection names, if the operator lets this org send it to this server. */
export function providerFor(providers: Provider[], connection: Connection): Provider {
  const { name = '', org = '', args = [], env = {}, config } = connection.provider ?? {};
  const provider = providers.find((one) => one.name === name && one.orgs.includes(org));
  const refuse = (cause: string) =>
    new KubeconfigRefused(
      `The credential provider "${printable(name, 128)}" ${cause}. The operator sets that in ROLLCALL_PROVIDER_FILE.`,
    );
  if (!provider) throw refuse('is not one that this org may use');
  // With a proxy and a CA of their own, anyone could read what is sent to a listed server.
  const proxy = connection.proxyUrl?.replace(/\/\/.*@/, '//');
  for (const url of [connection.server, proxy ?? []].flat()) {
    if (!provider.servers.some((pattern) => covers(pattern, url)))
      throw refuse(`may not be sent to ${url}`);
  }
  if (config !== undefined && !provider.execConfig.provideClusterInfo)
    throw refuse('takes no config');
  if (args.length > 0 && provider.profileSourcedCLIArgsPolicy === 'Ignore')
    throw refuse('takes no args');
  const variables = Object.keys(env);
  if (variables.length > 0 && provider.profileSourcedEnvVarsPolicy === 'Ignore')
    throw refuse('takes no env');
  const loader = variables.find((variable) => LOADS_CODE.test(variable));
  if (loader) throw refuse(`takes ${loader} from nobody else`);
  return provider;
}

export type ProviderInput = NonNullable<Connection['provider']> &
  Pick<Connection, 'server' | 'caData' | 'tlsServerName' | 'proxyUrl'>;

export function connectionFromProvider(providers: Provider[], input: ProviderInput): Connection {
  const { server, caData, tlsServerName, proxyUrl, ...provider } = input;
  const connection = connectionSchema.parse({
    server: canonicalServer(server.trim()),
    ...(caData && { caData: canonicalCa(caData) }),
    ...(tlsServerName && { tlsServerName: canonicalServerName(tlsServerName) }),
    ...(proxyUrl && { proxyUrl: canonicalProxyUrl(proxyUrl) }),
    provider,
  });
  providerFor(providers, connection);
  return connection;
}
