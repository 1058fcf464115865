import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { temporaryFolder } from './cleanup.ts';
import { startDaemon } from './processes.ts';
import { builtCommand, cleanEnv, type Env } from './rollcall.ts';

export async function saved(name: string, text: string | Buffer) {
  const file = join(await temporaryFolder('agent'), name);
  await writeFile(file, text, { mode: 0o600 });
  return file;
}

/** The environment of a pod in a cluster, with its service account's files. */
export async function podIn({ server, caData, token }) {
  const folder = await temporaryFolder('pod');
  await writeFile(join(folder, 'ca.crt'), Buffer.from(caData, 'base64'));
  await writeFile(join(folder, 'token'), token);
  const { hostname, port } = new URL(server);
  return {
    KUBERNETES_SERVICE_HOST: hostname,
    KUBERNETES_SERVICE_PORT: port,
    ROLLCALL_SERVICE_ACCOUNT_DIR: folder,
  };
}

export interface AgentOptions {
  env?: Env;
  args?: string[];
  /** What it has logged when this resolves. */
  until?: string;
}

/** Runs `rollcall agent` as a process, until the test (or, outside a test, the file) ends. */
export function startAgent(url: string, token: string | undefined, options: AgentOptions = {}) {
  const { env, args = [], until = '"msg":"connected"' } = options;
  const [program, ...first] = builtCommand;
  return startDaemon(program, [...first, 'agent', ...args], {
    env: cleanEnv({
      HTTPS_PROXY: undefined,
      https_proxy: undefined,
      ROLLCALL_URL: url,
      ROLLCALL_AGENT_TOKEN: token,
      ...env,
    }),
    ready: (output) => output.includes(until),
  });
}

/** Registers a cluster that has an agent, and returns the agent's token. */
export async function addAgentCluster(rollcall, name: string, fields = {}) {
  const { status, body } = await rollcall.api('POST', '/v1/clusters', {
    name,
    agent: true,
    ...fields,
  });
  if (status !== 201) throw new Error(body.detail);
  return body.agentToken;
}
