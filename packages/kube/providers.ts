import { z } from 'zod';
import { awsRegionSchema, parseInput, roleArnSchema } from '#contract';
import { eksTargetInArgs } from './aws/command.ts';
import { printable } from './clean-text.ts';
import { type Connection, connectionSchema } from './connection.ts';
import { KubeconfigRefused } from './kubeconfig-refused.ts';
import { canonicalCa } from './pem.ts';
import { canonicalProxyUrl, canonicalServer, canonicalServerName } from './server-url.ts';

const execConfigSchema = z.object({
  apiVersion: z.string().startsWith('client.authentication.k8s.io/'),
  command: z.string().min(1),
  args: z.array(z.string()).nullish(),
  env: z.array(z.strictObject({ name: z.string(), value: z.string() })).nullish(),
  provideClusterInfo: z.boolean().nullish(),
});

const awsSchema = z.strictObject({
  roleArns: z.array(z.string().startsWith('arn:', 'must be the ARN of a role')).default([]),
});

const providerSchema = z
  .strictObject({
    name: z.string().min(1),
    orgs: z.array(z.string()).min(1),
    servers: z
      .array(z.string().regex(/^(https?|socks5):\/\/[^/]/, 'must be like https://*.example.com'))
      .min(1),
    execConfig: execConfigSchema.optional(),
    // In YAML, a bare "aws:" is null.
    aws: z.preprocess((aws) => (aws === null ? {} : aws), awsSchema.optional()).optional(),
    profileSourcedCLIArgsPolicy: z.enum(['Ignore', 'Append']).default('Ignore'),
    profileSourcedEnvVarsPolicy: z
      .enum(['Ignore', 'AppendIfNotExists', 'Replace'])
      .default('Ignore'),
  })
  .refine(({ execConfig, aws }) => !execConfig !== !aws, 'give either execConfig or aws')
  .refine(
    ({ aws, profileSourcedCLIArgsPolicy: args, profileSourcedEnvVarsPolicy: env }) =>
      !aws || (args === 'Ignore' && env === 'Ignore'),
    'an aws provider runs no command, so leave out its policies',
  );
export type Provider = z.infer<typeof providerSchema>;
export type ExecProvider = Provider & { execConfig: z.infer<typeof execConfigSchema> };

export const isExecProvider = (provider: Provider): provider is ExecProvider =>
  provider.execConfig !== undefined;

export const eksTargetSchema = z.strictObject({
  clusterName: z
    .string("is required: the cluster's name in EKS")
    .regex(/^[A-Za-z\d][\w.-]{0,252}$/, "must be the cluster's name in EKS"),
  region: awsRegionSchema.optional(),
  roleArn: roleArnSchema.optional(),
});

export const providerFileSchema = z.strictObject({ providers: z.array(providerSchema) });

/** Variables through which a tenant could choose the code that runs. */
const LOADS_CODE = /^(LD_|DYLD_|PYTHON|PERL|RUBY|NODE_|BASH_|(PATH|HOME|ENV)$)/i;

const wildcards = (pattern: string, anything: string): string =>
  pattern
    .split('*')
    .map((text) => text.replace(/\W/g, '\\$&'))
    .join(anything);

/** `*` stands for any text inside the host or the port. A pattern without a path allows any. */
const covers = (pattern: string, url: string): boolean =>
  new RegExp(`^${wildcards(pattern.replace(/\/$/, ''), '[a-z0-9.-]+')}(/|$)`, 'i').test(url);

/** Whether an aws provider may act as a role or, for undefined, as the process's own identity. */
export const allowsRole = ({ aws }: Provider, roleArn: string | undefined): boolean =>
  aws !== undefined &&
  (roleArn === undefined ||
    aws.roleArns.some((pattern) => new RegExp(`^${wildcards(pattern, '[^:]*')}$`).test(roleArn)));

export const allowsServer = ({ servers }: Provider, url: string): boolean =>
  servers.some((pattern) => covers(pattern, url));

const refusal = (name: string, cause: string): KubeconfigRefused =>
  new KubeconfigRefused(
    `The credential provider "${printable(name, 128)}" ${cause}. The operator sets that in ROLLCALL_PROVIDER_FILE.`,
  );

function findProvider(providers: Provider[], org: string, name: string): Provider {
  const provider = providers.find((one) => one.name === name && one.orgs.includes(org));
  if (provider) return provider;
  throw refusal(name, 'is not one that this org may use');
}

/** Throws unless the operator lets an org use an aws provider, and with it a role. */
export function checkAwsUse(
  providers: Provider[],
  { org, name, roleArn }: { org: string; name: string; roleArn?: string },
): void {
  const provider = findProvider(providers, org, name);
  if (!provider.aws) throw refusal(name, 'is no aws provider');
  if (!allowsRole(provider, roleArn)) throw refusal(name, `may not assume ${roleArn}`);
}

/** The provider that a connection names, if the operator lets this org send it to this server. */
export function providerFor(providers: Provider[], connection: Connection): Provider {
  const { name = '', org = '', args = [], env = {}, config } = connection.provider ?? {};
  const provider = findProvider(providers, org, name);
  const refuse = (cause: string) => refusal(name, cause);
  // With a proxy and a CA of their own, anyone could read what is sent to a listed server.
  const proxy = connection.proxyUrl?.replace(/\/\/.*@/, '//');
  for (const url of [connection.server, proxy ?? []].flat()) {
    if (!allowsServer(provider, url)) throw refuse(`may not be sent to ${url}`);
  }
  if (provider.aws) {
    const { roleArn } = parseInput(eksTargetSchema, config, "provider's config");
    checkAwsUse(providers, { org, name, roleArn });
  }
  if (config !== undefined && provider.execConfig && !provider.execConfig.provideClusterInfo)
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

type ProviderUse = NonNullable<Connection['provider']>;

export type ProviderInput = ProviderUse &
  Pick<Connection, 'server' | 'caData' | 'tlsServerName' | 'proxyUrl'>;

/** An aws provider's arguments are another way to write its config. Only the config is stored. */
function withEksTarget({ args = [], config, ...provider }: ProviderUse): ProviderUse {
  const fromArgs = Object.entries(eksTargetInArgs(args)).filter(([, value]) => value);
  if (args.length > 0 && fromArgs.length === 0) {
    throw new KubeconfigRefused(
      "An aws provider's arguments are the cluster's name alone, or --cluster-name, --region and --role-arn.",
    );
  }
  const target: unknown = Object.assign({}, config, Object.fromEntries(fromArgs));
  return { ...provider, config: parseInput(eksTargetSchema, target, "provider's config") };
}

export function connectionFromProvider(providers: Provider[], input: ProviderInput): Connection {
  const { server, caData, tlsServerName, proxyUrl, ...provider } = input;
  const connection = connectionSchema.parse({
    server: canonicalServer(server.trim()),
    ...(caData && { caData: canonicalCa(caData) }),
    ...(tlsServerName && { tlsServerName: canonicalServerName(tlsServerName) }),
    ...(proxyUrl && { proxyUrl: canonicalProxyUrl(proxyUrl) }),
    provider: findProvider(providers, input.org, input.name).aws
      ? withEksTarget(provider)
      : provider,
  });
  providerFor(providers, connection);
  return connection;
}
