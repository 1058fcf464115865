// The project `agent` runs test files a second time, with every cluster behind an agent.
import { test, vi } from 'vitest';
import { saved, startAgent } from './agent.ts';
import { isProbing } from './rollcall.ts';

export const throughAgent = process.env.TEST_WAY === 'agent';

/** For a test of what only a dialled cluster has, such as a stored credential or an address. */
export const testDialled = (...args: Parameters<typeof test>) =>
  void (throughAgent || test(...args));

/** Waits for what a registration of a dialled cluster gives at once, and answers as that would. */
export async function untilJoined(rollcall, name: string) {
  const path = `/v1/clusters/${name}`;
  if (isProbing(rollcall.url)) {
    const ready = async () => (await rollcall.api('GET', path)).body.conditions[0].reason;
    await vi.waitUntil(async () => (await ready()) === 'Healthy', {
      timeout: 60_000,
      interval: 100,
    });
  }
  const refreshed = await rollcall.api('POST', `${path}/refresh`);
  return refreshed.status === 200 ? { ...refreshed, status: 201 } : refreshed;
}

/** Registers the cluster of a kubeconfig in this run's way, and gives the reply. */
export async function registerKubeconfig(rollcall, { kubeconfig, ...fields }, options = {}) {
  const credential = throughAgent ? { agent: true } : { kubeconfig };
  const reply = await rollcall.api('POST', '/v1/clusters', { ...credential, ...fields }, options);
  if (!throughAgent || reply.status !== 201) return reply;
  const args = ['--kubeconfig', await saved('kubeconfig', kubeconfig)];
  await startAgent(rollcall.url, reply.body.agentToken, { args });
  return untilJoined(rollcall, fields.name);
}
