import { expect, test } from 'vitest';
import { driving, useConsole } from '../support/console.ts';
import { enrol, newOrg, newToken } from '../support/fleet.ts';
import { startNginx } from '../support/nginx.ts';

const STORED = 'JSON.stringify([localStorage, sessionStorage])';
let rollcall, browse;
const open = useConsole((...started) => ([rollcall, browse] = started));

async function staySignedIn({ token }) {
  const tab = driving(await browse(rollcall.url));
  await tab.field('Stay signed in on this device').check();
  await tab.field('Token').fill(token);
  await tab.press('Sign in');
  await tab.sees('header').toContain('Sign out');
  return { ...tab, another: async (hash) => driving(await tab.newTab(hash)) };
}

test("signing out ends the same caller's other tabs, and nobody else's", async () => {
  const viewer = await newToken(rollcall, 'bystander', 'viewer');
  const first = await staySignedIn(rollcall);
  const [second, linked, other] = [
    await first.another(),
    await first.another(`#token=${rollcall.token}`),
    await first.another(`#token=${viewer.token}`),
  ];
  for (const tab of [second, linked]) await tab.sees('header').toContain('root');
  await other.sees('header').toContain('token:bystander');

  const [connecting, away] = [
    await first.another(),
    await first.another(`#token=${rollcall.token}`),
  ];
  await connecting.page.route('**/v1/whoami', (route) => route.abort());
  await connecting.page.reload();
  await connecting.sees().toContain('Trying again');
  await away.sees('header').toContain('root');
  await away.page.goto(`${rollcall.url}/healthz`);

  await first.press('Sign out');
  await connecting.page.unrouteAll();
  await away.page.goBack();
  for (const tab of [second, linked, connecting, away]) {
    await tab.sees().toContain('You signed out in another tab');
    expect(await tab.page.evaluate(STORED)).not.toContain(rollcall.token);
  }
  await other.page.reload();
  await other.sees('header').toContain('token:bystander');

  await first.field('Token').fill(rollcall.token);
  await first.press('Sign in');
  await first.sees('header').toContain('root');
  await first.page.reload();
  await first.sees('header').toContain('root');
});

test('a revoked token and a bad link leave the remembered token alone', async () => {
  const revoked = await newToken(rollcall, 'revoked', 'viewer');
  const first = await staySignedIn(rollcall);
  const second = await first.another(`#token=${revoked.token}`);
  await second.sees('header').toContain('token:revoked');
  await rollcall.api('DELETE', '/v1/tokens/revoked');
  await second.sees().toMatch(/remembers another sign-in.*revoked/s);

  const third = await first.another('#token=rc_wrong');
  await third.sees().toContain('remembers another sign-in');
  expect(third.page.url()).not.toContain('rc_wrong');
  await third.press('Use it');
  await third.sees('header').toContain('root');
  await first.page.reload();
  await first.sees('header').toContain('root');

  await second.press('Forget it');
  expect(await second.page.evaluate(STORED)).not.toContain(rollcall.token);
});

test('pages that are opened while the server is down recover with no event and no reload', async () => {
  const org = await newOrg(rollcall, 'outage');
  const { page, go, sees } = await open(org);
  await sees().toContain('No clusters yet');
  await rollcall.stop();
  await go('/audit');
  await sees().toContain('No answer from Rollcall. Trying again.');
  await rollcall.restart();
  await sees().toContain('OrgCreated');
  await sees('body').not.toMatch(/No answer|Not live/);

  await page.route('**/v1/whoami', (route) => route.abort(), { times: 2 });
  await page.reload();
  await sees().toContain('No answer from Rollcall. Trying again.');
  await sees().toContain('OrgCreated');
});

test('the fleet is followed through a proxy that buffers, below a path', async () => {
  const org = await newOrg(rollcall, 'buffered');
  const cluster = await enrol(org, 'prod');
  const nginx = await startNginx([new URL(rollcall.url).host]);
  const { sees, requests } = await open({ token: org.token, url: `${nginx.url}/buffered` }, '/', {
    ignoreHTTPSErrors: true,
  });
  await sees('tbody').toMatch(/prod\s+Healthy/);
  await cluster.stop();
  await sees('tbody').toMatch(/prod\s+Down/);
  await cluster.start();
  await sees('tbody').toMatch(/prod\s+Healthy/);
  await sees('header').not.toContain('Not live');

  const watches = requests.filter((request) => request.url().includes('/v1/watch'));
  const [first, ...later] = watches.map((request) => request.headers().prefer);
  expect([first, new Set(later)]).toEqual([undefined, new Set(['wait=10'])]);
  await org.api('DELETE', '/v1/tokens/admin');
  await sees().toContain('revoked');
});
