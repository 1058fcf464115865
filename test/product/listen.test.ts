import { networkInterfaces } from 'node:os';
import { expect, test } from 'vitest';
import { startRollcall } from '../support/rollcall.ts';

test(':: answers on every loopback address that the machine has, in either family', async () => {
  const { env } = await startRollcall({ roles: 'api', env: { ROLLCALL_HOST: '::' } });
  const loopback = Object.values(networkInterfaces())
    .flat()
    .filter(({ address }) => ['127.0.0.1', '::1'].includes(address));
  for (const { address, family } of loopback) {
    const host = family === 'IPv6' ? `[${address}]` : address;
    expect((await fetch(`http://${host}:${env.ROLLCALL_PORT}/livez`)).status).toBe(200);
  }
});
