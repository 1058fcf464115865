import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import type { CredentialSource } from '#apps/agent';
import type { Connection } from '#kube/core';

/** Time for the tunnel's last frame to leave. */
const STOP_MS = 200;

const { version } = createRequire(import.meta.url)('#manifest') as { version: string };

export type KubeconfigReading = { connection: Connection } | { problem: string };

/** Parsing takes libraries that would add half to the agent's memory, so another process does it. */
function kubeconfigCredential(file: string): CredentialSource {
  async function read(): Promise<Connection> {
    const reader = fork(new URL(`read-kubeconfig${extname(import.meta.url)}`, import.meta.url), [
      file,
    ]);
    const ended = once(reader, 'close').then(() => [{ problem: `Cannot read ${file}.` }]);
    const [reading] = (await Promise.race([once(reader, 'message'), ended])) as [KubeconfigReading];
    if ('problem' in reading) throw new Error(reading.problem);
    return reading.connection;
  }
  return { read, keptMs: Infinity };
}

/**
 * Saves a third of the agent's memory, which V8 would spend on garbage and on optimising compilers.
 * The bytes pass through native code, so those gain little. Call it before the agent's code loads.
 */
function keepSmall(): void {
  setFlagsFromString('--optimize-for-size --semi-space-growth-factor=1');
  setFlagsFromString('--no-turbofan --no-maglev --no-wasm-tier-up --no-wasm-dynamic-tiering');
  // From Node 22, an import of node:http runs these getters, which load a whole HTTP client.
  for (const name of ['WebSocket', 'CloseEvent', 'MessageEvent'])
    Reflect.deleteProperty(process.getBuiltinModule('node:http'), name);
}

/** Runs the agent until SIGTERM or SIGINT. */
export async function runAgent(kubeconfig: string | undefined): Promise<void> {
  keepSmall();
  const { jsonLog, messageOf, podCredential, startAgent } = await import('#apps/agent');
  const { env } = process;
  const credential =
    kubeconfig === undefined ? podCredential(env) : kubeconfigCredential(kubeconfig);
  try {
    const agent = await startAgent({ env, version, credential, log: jsonLog });
    await Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
    agent.stop();
    setTimeout(() => process.exit(), STOP_MS);
  } catch (error) {
    console.error(`Error: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
