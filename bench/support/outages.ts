import { setTimeout as sleep } from 'node:timers/promises';
import { startReceiver } from '../../test/support/receivers.ts';
import type { Fleet } from './fleet.ts';

export async function until(what: string, condition: () => unknown) {
  const deadline = Date.now() + 180_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Waited in vain for ${what}.`);
    await sleep(100);
  }
}

/**
 * Subscribes a webhook. The result makes clusters fail, at once or spread over a time, gives the
 * seconds from each one's failure to its trigger, and has them recover.
 */
export async function stageOutages(api, fleet: Fleet) {
  const hook = await startReceiver();
  await api.api('POST', '/v1/subscriptions', { name: 'bench', kind: 'webhook', url: hook.url });
  const heard = (action: string) =>
    new Map(
      hook.taken
        .filter(({ json }) => json.alertaction === action)
        .map(({ json, at }) => [json.subject, at]),
    );

  return async (clusters, as: 'refusing' | 'silent', spreadMs = 0) => {
    hook.taken.length = 0;
    const failed = new Map();
    for (const group of spreadMs ? clusters.map((cluster) => [cluster]) : [clusters]) {
      for (const { name } of group) failed.set(name, Date.now());
      await fleet.behave(group, as);
      await sleep(spreadMs / clusters.length);
    }
    await until('the triggers', () => heard('trigger').size >= clusters.length);
    await fleet.behave(clusters, 'healthy');
    await until('the resolves', () => heard('resolve').size >= clusters.length);
    const triggers = [...heard('trigger')];
    if (triggers.some(([name]) => !failed.has(name))) throw new Error('A healthy cluster alerted.');
    return triggers.map(([name, at]) => (at - failed.get(name)) / 1000);
  };
}
