import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { type CredentialSource, jsonLog, messageOf, podCredential, startAgent } from '#apps/agent';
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

/** Runs the agent until SIGTERM or SIGINT. */
export async function runAgent(kubeconfig: string | undefined): Promise<void> {
  // Left alone, V8 lets a busy process keep tens of megabytes of garbage.
  setFlagsFromString('--optimize-for-size');
  setFlagsFromString('--semi-space-growth-factor=1');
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
