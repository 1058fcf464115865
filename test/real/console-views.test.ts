import axe from 'axe-core';
import { expect, test } from 'vitest';
import { useConsole } from '../support/console.ts';
import { enrol, eventsOf, newOrg, newToken, untilReason } from '../support/fleet.ts';
import { startReceiver, subscribe } from '../support/receivers.ts';

const HTML = '<img src=x onerror=alert(1)>';
const DAY = 86_400_000;
let rollcall;
const open = useConsole((started) => (rollcall = started));

/** Clusters whose agents never join, which cost no server. */
async function addWaiting(org, names, labelsOf = () => ({})) {
  for (const name of names)
    await org.api('POST', '/v1/clusters', { name, agent: true, labels: labelsOf(name) });
}
const numbered = (count) => Array.from({ length: count }, (_, index) => `edge-${100 + index}`);

test('the first page says what is down, degraded, expiring or unheard, and since when', async () => {
  const org = await newOrg(rollcall, 'attention');
  await enrol(org, 'fine');
  await enrol(org, 'lapsing');
  const { page, sees } = await open(org);
  await sees().toMatch(/Every cluster is healthy.*Nobody is told of an outage of fine, lapsing/s);

  await org.api('PATCH', '/v1/clusters/lapsing', { credentialExpires: new Date(Date.now() + DAY) });
  await enrol(org, 'old', {}, { version: 'v1.30.2' });
  await (await enrol(org, 'stopped')).stop();
  await subscribe(org, 'pager', {}, await startReceiver(() => 410));
  await org.api('POST', '/v1/sources', {
    name: 'argo',
    kind: 'ArgoCD',
    cluster: 'stopped',
    namespace: 'argocd',
  });
  await sees('tbody').toMatch(
    /stopped\s+Down\s+ConnectionRefused.*old\s+Degraded.*lapsing\s+Expiring\s+CredentialExpiring.*fine\s+Healthy/s,
  );
  await sees().toMatch(/3 clusters need attention.*pager is disabled/s);
  const expiring = await untilReason(org, 'lapsing', 'CredentialExpiring', 'CredentialFresh');
  expect(
    await page.getByRole('row', { name: 'lapsing' }).locator('time').getAttribute('datetime'),
  ).toBe(expiring.lastTransitionTime);
});

test('the audit form follows the address, and finds silences, bare actors and whole minutes in local time', async () => {
  const org = await newOrg(rollcall, 'audit');
  await enrol(org, 'prod');
  const ci = await newToken(org, 'ci', 'editor');
  const until = '2999-01-01T00:00:00Z';
  await ci.api('POST', '/v1/silences', { selector: 'a=b', until, comment: 'other' });
  const { id } = (
    await ci.api('POST', '/v1/silences', { cluster: 'prod', until, comment: 'upgrade' })
  ).body;
  await org.api('DELETE', `/v1/silences/${id}`);
  const { page, press, field, sees } = await open(org, '/audit', {
    timezoneId: 'Asia/Tokyo',
    locale: 'en-US',
  });
  const types = () => expect.poll(() => page.locator('td[data-heading=Event]').allInnerTexts());
  const values = () =>
    expect.poll(() =>
      page
        .locator('.filters :is(input, select)')
        .evaluateAll((all) => all.map((one) => one.value).join('')),
    );

  await field('Actor').fill('ci');
  await press('Filter');
  await types().toEqual(['SilenceCreated', 'SilenceCreated']);
  await sees('tbody').toMatch(/prod until Jan 1, 2999, 9:00:00\sAM: upgrade/);
  await page.getByRole('link', { name: id.slice(0, 8) }).click();
  await types().toEqual(['SilenceDeleted', 'SilenceCreated']);
  await page.goBack();
  await values().toBe('ci');
  await page.goBack();
  await values().toBe('');
  await field('Actor').fill('never sent');
  await page.getByRole('link', { name: 'Audit' }).click();
  await values().toBe('');

  const [ended] = await eventsOf(org, 'type=SilenceDeleted');
  await field('Cluster').fill('Prod');
  await press('Filter');
  await sees('.filters [role=alert]').toMatch(/^Must be a DNS label/);
  await field('Cluster').fill('prod');
  await field('To').fill(
    new Date(Date.parse(ended.time) + 9 * 3_600_000).toISOString().slice(0, 16),
  );
  await press('Filter');
  await types().not.toContain('OrgCreated');
  await sees('tbody').toMatch(
    /SilenceDeleted\s+prod.*upgrade.*SilenceCreated\s+prod.*ClusterRegistered/s,
  );
  await sees('tbody').not.toContain('other');
});

test('the past fleet counts from its own moment, and a future one is refused', async () => {
  const org = await newOrg(rollcall, 'past');
  await addWaiting(org, ['edge']);
  const { position } = (await org.api('GET', '/v1/clusters')).body;
  const { page, press, field, noteAt, sees, go } = await open(org, '/audit');
  await press('Fleet at a time');
  await field('Local time').fill('2999-01-01T00:00');
  await press('Show');
  await noteAt('Local time').toBe('Choose a time that has passed.');
  await go('/?asOf=2999-01-01T00:00:00Z');
  await sees().toContain('lies in the future');

  await page.clock.setFixedTime(Date.now() + DAY);
  await go(`/?asOf=${position}`);
  await page.reload();
  await sees('tbody').toMatch(/AgentNotJoined\s+\d+s before/);
});

test('search takes words and labels, and Back undoes a filter and finds the same row', async () => {
  const org = await newOrg(rollcall, 'search');
  await addWaiting(org, ['prod-1', 'prod-eu-2', 'dev-eu'], (name) => ({
    region: name === 'prod-1' ? 'eu' : 'x',
  }));
  await addWaiting(org, numbered(80), (name) =>
    name.endsWith('0') ? { a: 'a'.repeat(60), b: 'b'.repeat(60) } : {},
  );
  const { page, sees } = await open(org);
  const search = page.getByRole('searchbox', { name: 'Search' });
  await search.pressSequentially('prod EU');
  await expect.poll(() => page.locator('tbody a').allInnerTexts()).toEqual(['prod-1', 'prod-eu-2']);
  await page.getByRole('button', { name: '0 Down' }).click();
  await sees().toContain('No clusters match');
  await page.goBack();
  await sees().toContain('2 of 83');
  await page.goBack();
  await sees().toContain('83 of 83');
  expect(await search.inputValue()).toBe('');

  const link = page.getByRole('link', { name: 'edge-160' });
  await expect.poll(() => page.mouse.wheel(0, 300).then(() => link.count())).toBe(1);
  await link.scrollIntoViewIfNeeded();
  await link.hover();
  const { y } = await link.boundingBox();
  await link.click();
  await sees().toContain('History');
  expect(await page.evaluate('scrollY')).toBe(0);
  await page.goBack();
  await expect.poll(async () => Math.abs((await link.boundingBox()).y - y)).toBeLessThan(3);
});

test.each([375, 900])(
  'at %i px, the list gives whole reasons, and the focus stays in sight',
  async (width) => {
    const org = await newOrg(rollcall, `narrow-${width}`);
    await addWaiting(org, numbered(40), () => ({
      environment: 'production',
      'topology.kubernetes.io/region': 'eu-central-1',
    }));
    const { page, sees } = await open(org, '/', { viewport: { width, height: 600 } });
    await sees('tbody').toMatch(/edge-100\s+Unknown\s+AgentNotJoined\s+\d+s ago/);
    const cut = await page
      .locator('tbody td')
      .evaluateAll((cells) => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length);
    expect(cut).toBe(0);

    await page.getByRole('link', { name: 'edge-100' }).focus();
    for (const key of [...Array(20).fill('Tab'), ...Array(20).fill('Shift+Tab')]) {
      await page.keyboard.press(key);
      const isOnTop = await page.locator(':focus').evaluate((focused) => {
        const { x, y } = focused.getBoundingClientRect();
        return focused.ownerDocument.elementFromPoint(x + 2, y + 2) === focused;
      });
      expect(isOnTop).toBe(true);
    }
  },
);

test('the latency line breaks where nothing was measured', async () => {
  const org = await newOrg(rollcall, 'latency');
  await enrol(org, 'prod');
  const { page, go } = await open(org);
  const heartbeats = [0, 5, 10, 300, 305, 310].map((ago) => ({
    time: new Date(Date.now() - 1000 * ago),
    ok: true,
    latencyMs: 5,
  }));
  await page.route('**/heartbeats?*', (route) => route.fulfill({ json: { heartbeats } }));
  await go('/clusters/prod');
  const line = await page.locator('.latency path:not(.failures)').getAttribute('d');
  expect(line.replace(/[^ML]/g, '')).toBe('MLLMLL');
});

test.each([
  ['light', 1280],
  ['dark', 1280],
  ['dark', 900],
  ['light', 375],
])(
  'in %s at %i px, HTML stays text, nothing overflows, and axe finds nothing',
  async (colorScheme, width) => {
    const org = await newOrg(rollcall, `${colorScheme}-${width}`);
    const { page, press, sees, go, errors } = await open(org, '/', {
      colorScheme,
      viewport: { width, height: 800 },
    });
    await page.evaluate(axe.source);
    async function check(text) {
      await sees('body').toContain(text);
      await sees('body').not.toContain('Loading');
      const { violations } = await page.evaluate('axe.run()');
      expect(
        violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        text,
      ).toEqual([]);
      expect(await page.evaluate('document.documentElement.scrollWidth'), text).toBe(width);
      expect(await page.locator('img[src=x]').count()).toBe(0);
    }
    await check('four ways');

    const cluster = await enrol(
      org,
      'odd',
      { annotations: { note: HTML }, provider: HTML },
      { version: HTML },
    );
    await cluster.stop();
    await untilReason(org, 'odd', 'ConnectionRefused');
    await subscribe(org, 'hook');
    const resource = { apiVersion: 'v1', kind: 'Pod' };
    await org.api('POST', '/v1/checks', {
      name: 'odd',
      resource,
      healthy: `object.a == '${HTML}'`,
    });
    await org.api('POST', '/v1/silences', {
      selector: 'a=b',
      until: '2999-01-01T00:00:00Z',
      comment: HTML,
    });
    await org.api('POST', '/v1/sources', {
      name: 'argo',
      kind: 'ArgoCD',
      cluster: 'odd',
      namespace: 'argocd',
    });
    await org.api('POST', '/v1/grants', { name: 'odd', groups: [HTML] });
    for (const [path, text, ...dialogs] of [
      ['/clusters/odd', HTML, 'Settings', 'Who has access'],
      ['/alerts', HTML, 'New silence', 'Edit', 'Deliveries'],
      ['/audit', HTML],
      ['/access', HTML],
      ['/tokens', 'Revoke', 'New token'],
      ['/checks', HTML, 'Edit'],
      ['/sources', 'odd/argocd', 'Add source'],
      ['/reports?groupBy=env', 'By cluster'],
      ['/search?resource=pods', 'incomplete'],
      ['/', 'ConnectionRefused', 'Add cluster'],
    ]) {
      await go(path);
      await check(text);
      for (const opener of dialogs) {
        await press(opener);
        await page.getByRole('dialog').waitFor();
        await check(opener);
        await page.keyboard.press('Escape');
      }
    }
    await go(`token=${rollcall.token}`);
    await page.getByRole('link', { name: 'Probers' }).click();
    await check('Shares the fleet');
    await press('Sign out');
    await check('Stay signed in');
    expect(errors).toEqual([]);
  },
);
