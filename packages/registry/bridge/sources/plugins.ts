// A command in a Secret is never run. It only chooses among the operator's providers.
import { z } from 'zod';
import { parseInput } from '#contract';
import {
  allowsRole,
  allowsServer,
  canonicalServer,
  type EksTarget,
  eksTargetOf,
  isExecProvider,
  printable,
  programOf,
  type Provider,
  readContext,
} from '#kube';
import { cannotImport } from './entry.ts';

/** How a cluster is reached, apart from its credential. */
export interface Route {
  server: string;
  caData?: string;
  tlsServerName?: string;
  proxyUrl?: string;
}

export interface Plugin {
  command: string;
  args: string[];
  env: Record<string, string>;
  config?: unknown;
}

/** The first that suits. If none does, the first of all, whose refusal then says why. */
const best = <One>(providers: One[], suits: (provider: One) => boolean): One | undefined =>
  providers.find(suits) ?? providers[0];

/** The fields that register an EKS cluster through one of the org's aws providers. */
export function withAwsProvider(providers: Provider[], route: Route, config: EksTarget): object {
  const server = canonicalServer(route.server);
  const provider = best(
    providers.filter(({ aws }) => aws),
    (one) => allowsServer(one, server) && allowsRole(one, config.roleArn),
  );
  if (provider) return { credentialProvider: { name: provider.name, ...route, config } };
  throw cannotImport(
    'It signs in through AWS, and this org has no aws provider. Ask the operator to list one in ROLLCALL_PROVIDER_FILE.',
  );
}

const startsWith = (args: string[], first: string[]): boolean =>
  first.every((arg, index) => args[index] === arg);

/** The fields that register a cluster through the provider that stands for its plugin. */
export function withProviderFor(providers: Provider[], route: Route, plugin: Plugin): object {
  const program = programOf(plugin.command);
  const server = canonicalServer(route.server);
  const namesakes = providers
    .filter(isExecProvider)
    .filter(({ name, execConfig }) => [name, programOf(execConfig.command)].includes(program));
  const eksTarget = eksTargetOf(plugin.command, plugin.args);
  if (eksTarget && (namesakes.length === 0 || providers.some(({ aws }) => aws)))
    return withAwsProvider(providers, route, eksTarget);

  const allowed = namesakes.filter((one) => allowsServer(one, server));
  const provider =
    best(allowed, ({ execConfig }) => startsWith(plugin.args, execConfig.args ?? [])) ??
    namesakes[0];
  if (!provider) {
    // What follows a space may be an argument, and so a secret.
    const shown = printable(programOf(plugin.command.trim().replace(/\s.*/s, '')), 128);
    throw cannotImport(
      `It signs in through the command "${shown}", which Rollcall never runs for a Secret. ` +
        'Ask the operator to list a provider with that name or command in ROLLCALL_PROVIDER_FILE, or put a token in the Secret.',
    );
  }
  const own = provider.execConfig.args ?? [];
  const args = startsWith(plugin.args, own) ? plugin.args.slice(own.length) : plugin.args;
  return {
    credentialProvider: {
      name: provider.name,
      ...route,
      config: provider.execConfig.provideClusterInfo ? (plugin.config ?? undefined) : undefined,
      args: provider.profileSourcedCLIArgsPolicy === 'Ignore' ? undefined : args,
      env: provider.profileSourcedEnvVarsPolicy === 'Ignore' ? undefined : plugin.env,
    },
  };
}

const optionalText = z
  .string()
  .nullish()
  .transform((text) => text?.trim() || undefined);
// YAML reads a bare `true` among the arguments as a boolean.
const wordSchema = z.union([z.string(), z.boolean().transform(String)]);

const contextSchema = z.object({
  cluster: z.object({
    server: z.string().trim(),
    'certificate-authority-data': optionalText,
    'tls-server-name': optionalText,
    'proxy-url': optionalText,
  }),
  user: z.object({
    exec: z.object({
      command: z.string(),
      args: z.array(wordSchema).nullish(),
      env: z.array(z.object({ name: z.string(), value: wordSchema.nullish() })).nullish(),
    }),
  }),
});

/** The fields that register a kubeconfig's cluster, through a provider if it names a plugin. */
export function fieldsOfKubeconfig(providers: Provider[], kubeconfig: string): object {
  const context = readContext(kubeconfig);
  if (!context.user.exec) return { kubeconfig };
  const { cluster, user } = parseInput(contextSchema, context, 'kubeconfig');
  const { command, args, env } = user.exec;
  const route = {
    server: cluster.server,
    caData: cluster['certificate-authority-data'],
    tlsServerName: cluster['tls-server-name'],
    proxyUrl: cluster['proxy-url'],
  };
  return withProviderFor(providers, route, {
    command,
    args: args ?? [],
    env: Object.fromEntries(env?.map(({ name, value }) => [name, value ?? '']) ?? []),
  });
}
