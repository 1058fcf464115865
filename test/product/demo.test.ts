import { readdir } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { linkIn } from '../support/browser.ts';
import { temporaryFolder } from '../support/cleanup.ts';
import { problem } from '../support/fleet.ts';
import { startDaemon } from '../support/processes.ts';
import { builtCommand, cleanEnv, clientOf } from '../support/rollcall.ts';

test(
  'the demo catches an outage and its end, signs in by a link, and leaves nothing behind',
  { timeout: 240_000 },
  async () => {
    const home = await temporaryFolder('home');
    const own = {
      HOME: home,
      TMPDIR: home,
      ROLLCALL_DATA_DIR: home,
      DATABASE_URL: 'postgres://127.0.0.1:1/real',
    };
    const demo = await startDaemon(builtCommand[0], [builtCommand[1], 'demo'], {
      env: cleanEnv(own),
      ready: linkIn,
    });
    const [url, token] = linkIn(demo.output()).split('/#token=');
    const { clusters } = (await clientOf(url, token).api('GET', '/v1/clusters')).body;
    expect(clusters.map(({ provider }) => provider)).toEqual(Array(36).fill('simulated'));
    const extended = token.replace(/_\d/, '_9');
    expect(await clientOf(url, extended).api('GET', '/v1/whoami')).toMatchObject(
      problem(401, 'unauthenticated'),
    );
    expect((await fetch(url)).headers.get('content-security-policy')).toMatch(
      /^default-src 'none';script-src 'self';/,
    );

    await expect
      .poll(demo.output, { timeout: 90_000 })
      .toMatch(/trigger {2}prod-shop-eu-west: ConnectionRefused.*resolve {2}prod-shop-eu-west/s);
    expect(demo.output()).toContain('trigger  prod-search-eu-north: WebhookUnavailable');
    expect(await demo.stop()).toBe(0);
    expect(await readdir(home)).toEqual([]);
  },
);
