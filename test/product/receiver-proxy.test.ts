import { expect, test } from 'vitest';
import { defer } from '../support/cleanup.ts';
import { startDns } from '../support/dns.ts';
import { enrol, newOrg } from '../support/fleet.ts';
import { startProxy } from '../support/proxy.ts';
import { startReceiver, subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

test('receivers are reached through the proxy, and only where the address policy allows', async () => {
  const proxy = await startProxy({ login: { user: 'me', password: 'hunter2' } });
  defer(proxy.stop);
  const dns = await startDns();
  const rollcall = await startRollcall({
    env: {
      ...dns.env,
      ROLLCALL_RECEIVER_PROXY_URL: proxy.url,
      ROLLCALL_RECEIVER_PROXY_DOMAINS: 'trusted.test',
      ROLLCALL_RECEIVER_PROXY_BYPASS: '.inside.test',
    },
  });
  const receiver = await startReceiver();
  const { port } = new URL(receiver.url);
  const hook = (client, name, host, fields = {}) =>
    subscribe(client, name, { url: `http://${host}:${port}`, ...fields }, receiver);
  /** The error of a test message, and what the proxy was asked for. */
  async function send(client, name) {
    const { body } = await client.api('POST', `/v1/subscriptions/${name}/test`);
    return [body.lastError, ...proxy.targets.splice(0)];
  }

  // The proxy is asked for the address that was judged, and the receiver still sees its name.
  await hook(rollcall, 'events', 'events.test', { types: ['ClusterRegistered'] });
  await enrol(rollcall, 'prod');
  await expect.poll(() => receiver.taken[0]?.headers.host).toBe(`events.test:${port}`);
  expect(proxy.targets.splice(0)).toEqual([`127.0.0.1:${port}`]);

  await hook(rollcall, 'inside', 'alerts.inside.test');
  expect(await send(rollcall, 'inside')).toEqual([null]);

  // With no DNS, only the operator's domains are left to the proxy.
  await dns.away();
  const tenant = await newOrg(rollcall, 'tenant', []);
  await hook(tenant, 'trusted', 'hooks.trusted.test');
  await hook(tenant, 'resolved', 'other.trusted.test');
  await hook(tenant, 'unknown', 'unknown.test');
  expect(await send(tenant, 'trusted')).toEqual([null, `hooks.trusted.test:${port}`]);
  expect(await send(tenant, 'unknown')).toEqual([expect.stringContaining('EAI_AGAIN')]);

  await dns.back();
  for (const name of ['unknown', 'resolved']) {
    expect(await send(tenant, name)).toEqual([expect.stringContaining('not allowed')]);
  }

  await proxy.stop();
  await expect
    .poll(() => send(rollcall, 'events'))
    .toEqual([
      'The proxy opened no tunnel: it cannot be reached. See ROLLCALL_RECEIVER_PROXY_URL.',
    ]);
  expect(rollcall.output()).not.toContain('hunter2');
});
