import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { parseInput } from '#contract';
import { printNote, systemMessage } from '#terminal';
import type { LocalContext } from './local-kubeconfig.ts';
import { takeTurns } from './take-turns.ts';

// YAML reads a bare `true` among the arguments as a boolean.
const wordSchema = z.union([z.string(), z.boolean().transform(String)]);

const pluginSchema = z.object({
  apiVersion: z.string(),
  command: z.string().min(1),
  args: z.array(wordSchema).nullish(),
  env: z.array(z.object({ name: z.string(), value: wordSchema.nullish() })).nullish(),
  installHint: z.string().nullish(),
  interactiveMode: z.string().nullish(),
  provideClusterInfo: z.boolean().nullish(),
});

const credentialSchema = z
  .object({ token: z.string(), clientCertificateData: z.string(), clientKeyData: z.string() })
  .partial()
  .refine(({ token, clientKeyData }) => token ?? clientKeyData);
type Credential = z.infer<typeof credentialSchema>;

const extensionsSchema = z.array(z.object({ name: z.string(), extension: z.unknown() })).catch([]);

function clusterInfo({ extensions, ...cluster }: LocalContext['cluster']): object {
  const config = extensionsSchema
    .parse(extensions)
    .find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension;
  return { ...cluster, config };
}

const atTerminal = takeTurns();
const firstRuns = new Map<string, Promise<unknown>>();

/**
 * Runs a context's `exec` plugin once. client-node would run it again for every request, without
 * KUBERNETES_EXEC_INFO, and would hide a prompt to sign in. A plugin's first run may prompt, so it
 * has the terminal to itself, and later runs wait for it.
 */
export async function runExecPlugin({ cluster, user }: LocalContext): Promise<Credential> {
  const plugin = parseInput(pluginSchema, user.exec, `kubeconfig's "exec"`);
  const key = JSON.stringify([plugin.command, plugin.env]);
  const first = firstRuns.get(key);
  if (first) return first.then(() => run(plugin, cluster));
  const result = atTerminal('sign in', () => run(plugin, cluster));
  firstRuns.set(key, Promise.allSettled([result]));
  return result;
}

/** The command and arguments of a context's `exec` plugin, if it has one. */
export function pluginOf({ user }: LocalContext): { command: string; args: string[] } | undefined {
  const plugin = pluginSchema.pick({ command: true, args: true }).safeParse(user.exec).data;
  return plugin && { command: plugin.command, args: plugin.args ?? [] };
}

async function run(
  plugin: z.infer<typeof pluginSchema>,
  cluster: LocalContext['cluster'],
): Promise<Credential> {
  const { apiVersion, command } = plugin;
  const interactive = Boolean(process.stdin.isTTY) && plugin.interactiveMode !== 'Never';
  const spec = {
    interactive,
    cluster: plugin.provideClusterInfo ? clusterInfo(cluster) : undefined,
  };
  const child = spawn(command, plugin.args ?? [], {
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'pipe'],
    env: {
      ...process.env,
      ROLLCALL_TOKEN: undefined,
      ...Object.fromEntries(plugin.env?.map(({ name, value }) => [name, value ?? '']) ?? []),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }),
    },
  });
  child.stderr.setEncoding('utf8').on('data', (said: string) => printNote(said.trimEnd()));

  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch(
    (cause: unknown) => {
      const hint = plugin.installHint ?? 'Install it, or correct "command" in the kubeconfig.';
      throw new Error(`Cannot run ${command}: ${systemMessage(cause)}. ${hint}`, { cause });
    },
  );
  const remedy = 'Sign in, check that "kubectl version" works, and try again.';
  if (child.exitCode !== 0) {
    throw new Error(`${command} ended with ${child.exitCode ?? child.signalCode}. ${remedy}`);
  }
  try {
    return z.object({ status: credentialSchema }).parse(JSON.parse(output)).status;
  } catch {
    // The parser's message would quote the output, which may hold a secret.
    throw new Error(`${command} printed no ExecCredential. ${remedy}`);
  }
}
