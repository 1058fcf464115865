import { expect, test } from 'vitest';
import { moreRounds, reasonsOf } from '../support/fleet.ts';
import { startHop } from '../support/hop.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

test(
  'a rolling restart of two API servers behind a balancer is quiet, and stopping both is an alert',
  { timeout: 300_000 },
  async () => {
    const kubernetes = await startKubernetes({
      apiserverFlags: { 'shutdown-delay-duration': '30s' },
    });
    const replicas = [kubernetes.apiserver, await kubernetes.addReplica()];
    let [serving] = replicas;
    const port = await (await startHop()).route(() => serving.port);

    const rollcall = await startRollcall();
    const hook = await subscribe(rollcall, 'hook');
    const { caData, tokens } = kubernetes;
    const registration = { server: `https://localhost:${port}`, caData, token: tokens.admin };
    await rollcall.api('POST', '/v1/clusters', { name: 'ha', static: registration });
    await moreRounds(rollcall, 'ha', 1);

    for (const [draining, other] of [replicas, replicas.toReversed()]) {
      serving = other;
      draining.signal('SIGTERM');
      // Longer than a confirmation takes, and within the time for which it drains.
      await moreRounds(rollcall, 'ha', 3);
      await draining.kill();
      await draining.start();
    }
    expect(await reasonsOf(rollcall, 'ha')).toEqual(['Healthy']);
    expect(hook.alerts()).toEqual([]);

    for (const replica of replicas) replica.signal('SIGTERM');
    await expect.poll(hook.alerts).toEqual(['trigger ha']);
    expect(hook.taken[0].json.data.data.message).toContain('shutdown');
  },
);
