import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { podIn, startAgent } from '../support/agent.ts';
import { linkIn } from '../support/browser.ts';
import { useConsole } from '../support/console.ts';
import { enrol, newOrg, newToken, register, simulate, untilReason } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { subscribe } from '../support/receivers.ts';
import { runCli } from '../support/rollcall.ts';
import { pod, servingPods } from '../support/simulated-pods.ts';

const HTML = '<img src=x onerror=alert(1)>';
let rollcall, browse;
const open = useConsole((...started) => ([rollcall, browse] = started));

test('a pasted cluster is seen to fail and recover with no reload, has a history, and is removed', async () => {
  const { page, press, sees, errors, requests } = await open(await newOrg(rollcall, 'story'));
  await sees().toContain('rollcall cluster add');
  const cluster = await simulate();
  await press('Add cluster');
  await page.getByLabel('Kubeconfig', { exact: true }).fill(cluster.kubeconfig());
  await page.getByLabel('Name', { exact: true }).fill('prod');
  await press('Register');
  await page.getByRole('heading', { name: 'prod' }).waitFor();

  await page.getByRole('link', { name: 'Fleet' }).click();
  await cluster.stop();
  await sees('tbody').toMatch(/prod\s+Down\s+ConnectionRefused/);
  await cluster.start();
  await sees('tbody').toMatch(/prod\s+Healthy/);

  await page.getByRole('link', { name: 'prod' }).click();
  await sees('[aria-label=History]').toMatch(
    /Ready=True.*Ready=False \(ConnectionRefused\).*ClusterRegistered/s,
  );
  await sees('[aria-label=Uptime]').toContain('down in 1 outage');
  await sees('[aria-label=Latency]').toMatch(/Median \d+ ms.*rounds failed/s);
  await sees('[aria-label=Latency]').not.toContain(
    await page.getByText('rounds failed').innerText(),
  );
  await press('Edit labels');
  await page.getByRole('textbox').fill('env = prod');
  await press('Save');
  await sees('[aria-label=Inventory]').toContain('env=prod');
  await press('Remove');
  await press('Remove cluster');
  await sees().toContain('No clusters yet');

  expect(errors).toEqual([]);
  const urls = requests.map((request) => new URL(request.url()));
  expect(new Set(urls.map(({ origin }) => origin))).toEqual(new Set([rollcall.url]));
  expect(
    requests.filter(
      (request) => request.method() === 'GET' && request.url().endsWith('/v1/clusters'),
    ),
  ).toHaveLength(1);
});

test('a dropped UTF-16 file offers its contexts, only the chosen one is sent, and a refusal shows in place as text', async () => {
  const cluster = await enrol(rollcall, 'rotating');
  cluster.setToken('rotated-token');
  const config = parse(cluster.kubeconfig());
  config.contexts.push({ name: 'odd', context: { cluster: HTML, user: 'odd' } });
  config.users.push({ name: 'odd', user: { token: 'token-of-another-context' } });
  const { page, press, sees, requests } = await open(rollcall, '/clusters/rotating');
  await press('Rotate credential');
  const dataTransfer = await page.evaluateHandle(
    (bytes) => {
      const transfer = new globalThis.DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], 'config'));
      return transfer;
    },
    [...Buffer.from(`\uFEFF${JSON.stringify(config)}`, 'utf16le')],
  );
  await page.getByLabel('Kubeconfig').dispatchEvent('drop', { dataTransfer });

  await page.getByRole('combobox').selectOption('odd');
  await press('Rotate');
  await sees('dialog [role=alert]').toContain(`no cluster named "${HTML}"`);
  await page.getByRole('combobox').selectOption('simulated');
  await press('Rotate');
  await sees('[aria-label=Access]').toContain('generation 2');
  expect(requests.findLast((request) => request.method() === 'POST').postData()).not.toContain(
    'another-context',
  );
});

test('unhealthy clusters come first, and filters live in the URL', async () => {
  const org = await newOrg(rollcall, 'filters');
  await enrol(org, 'a', { labels: { env: 'dev' } }, { nodes: [{ nvidiaGpu: 2 }, { amdGpu: 1 }] });
  await enrol(org, 'b', { labels: { env: 'prod' } }, { version: 'v1.33.4' });
  await (await enrol(org, 'c', { labels: { env: 'prod' } })).stop();
  const { page, sees } = await open(org);
  const names = () => expect.poll(() => page.locator('tbody a').allInnerTexts());
  await names().toEqual(['c', 'b', 'a']);
  await sees('.tiles').toMatch(
    /1\s+Down\s+0\s+Unknown\s+1\s+Degraded\s+0\s+Expiring\s+1\s+Healthy/,
  );
  await sees('[role=search]').toContain('3 of 3 clusters, 4 nodes, 3 GPUs');
  await page.getByRole('searchbox', { name: 'Search' }).fill('<1.34');
  await names().toEqual(['b']);
  await page.getByRole('searchbox', { name: 'Search' }).fill('');
  await page.getByLabel('Label selector').pressSequentially('env in (prod)');
  await page.reload();
  await names().toEqual(['c', 'b']);
  await page.getByRole('button', { name: '1 Degraded' }).press('Enter');
  await names().toEqual(['b']);
});

test('a lost stream is plainly marked, and what was missed arrives when it is back', async () => {
  const { page, sees } = await open({ token: linkIn(rollcall.output()).split('=')[1] });
  await sees('header').toContain('root');
  expect(page.url()).not.toContain('token');
  await rollcall.stop();
  await sees('header').toContain('Not live');
  await rollcall.restart();
  await enrol(rollcall, 'after-restart');
  await sees('main').toContain('after-restart');
  await sees('header').not.toContain('Not live');
});

test('a viewer signs in by token and sees no write control, and is signed out by a revocation', async () => {
  await (await enrol(rollcall, 'viewed')).stop();
  await subscribe(rollcall, 'viewed');
  const viewer = await newToken(rollcall, 'viewer', 'viewer');
  const { page } = await browse(rollcall.url);
  await page.getByLabel('Token').fill(viewer.token);
  await page.keyboard.press('Enter');
  const buttons = new Set();
  for (const [path, text] of [
    ['/', 'viewed'],
    ['/clusters/viewed', 'Median'],
    ['/checks', 'None yet'],
    ['/alerts', 'ConnectionRefused'],
    ['/alerts', 'Deliveries'], // Subscriptions load apart from alerts.
    ['/tokens', 'No such page'],
  ]) {
    await page.getByRole('navigation').waitFor();
    await page.goto(`${rollcall.url}/#${path}`);
    await page.getByText(text).first().waitFor();
    for (const name of await page.locator('main button').allInnerTexts()) buttons.add(name);
  }
  expect([...buttons].filter((name) => !/^\d/.test(name))).toEqual([
    'Who has access',
    'Deliveries',
  ]);
  await rollcall.api('DELETE', '/v1/tokens/viewer');
  expect(await page.getByRole('alert').innerText()).toContain('revoked');
});

test('an admin silences, tests a subscription, makes a token, and audits all of it', async () => {
  const org = await newOrg(rollcall, 'admin');
  await (await enrol(org, 'down')).stop();
  const hook = await subscribe(org, 'hook');
  const { page, press, sees, go, errors } = await open(org, '/alerts');
  await press('Silence');
  await page.getByLabel('Why').fill('upgrade');
  await press('Create silence');
  await sees('[aria-label=Firing]').toContain('Silenced');
  await press('Test');
  await press('Send test');
  await sees('dialog').toContain('Test delivered');
  await press('Close');
  expect(hook.taken.at(-1).json.type).toBe('rollcall.Test');
  await press('Deliveries');
  await sees('dialog').toMatch(/test\s+Test\s+delivered/);
  await page.keyboard.press('Escape');

  await press('New subscription');
  await page.getByLabel('Name', { exact: true }).fill('pair');
  await page.getByLabel('Kind').selectOption('alertmanager');
  await page.getByLabel('URL of each replica').fill(`${hook.url}/one ${hook.url}/two`);
  await page.getByLabel('Resolve once well for').fill('5m');
  await press('Subscribe');
  await sees('[aria-label=Subscriptions]').toMatch(/pair\s+alertmanager.*All conditions.*5m/s);
  expect((await org.api('GET', '/v1/subscriptions/pair')).body.status.replicas).toHaveLength(2);

  await go('/tokens');
  await press('New token');
  await page.getByLabel('Name', { exact: true }).fill('ci');
  await press('Create token');
  const token = await page.getByLabel('shown only once').inputValue();
  expect((await org.api('GET', '/v1/whoami', undefined, { token })).body.actor).toBe('token:ci');
  await press('Close');

  await org.api('DELETE', '/v1/clusters/down');
  await go('/audit');
  const [download] = await Promise.all([page.waitForEvent('download'), press('Export log')]);
  const verified = await runCli(['audit', 'verify', '-'], {
    input: await readFile(await download.path()),
  });
  expect(verified.stdout).toContain('is intact');
  await page.getByLabel('Event').selectOption('SilenceCreated');
  await press('Filter');
  await sees('tbody').toMatch(/^\d+\s.*SilenceCreated.*down until .*: upgrade$/);
  await page.locator('tbody a').first().click();
  await sees().toMatch(/as it stood at position.*down\s+Down/s);
  expect(errors).toEqual([]);
});

test('an admin tries a check, saves it, follows it to the failing cluster, and skips it there', async () => {
  const org = await newOrg(rollcall, 'checks');
  await enrol(org, 'good', {}, { workloads: { deployments: [{ name: 'web', available: 2 }] } });
  await enrol(org, 'poor', {}, { workloads: { deployments: [{ name: 'web', available: 1 }] } });
  const { page, press, sees } = await open(org, '/checks');
  await press('New check');
  await page.getByLabel('Name', { exact: true }).fill('web');
  await page.getByLabel('API version').fill('apps/v1');
  await page.getByLabel('Kind').fill('Deployment');
  await page.getByLabel('Healthy when').fill('object.status >=');
  await press('Create check');
  await sees('dialog [role=alert]').toContain('line 1, column 17');
  await page.getByLabel('Healthy when').fill('object.status.availableReplicas >= 2');
  await press('Try it now');
  await sees('dialog tbody').toMatch(/good\s+True.*poor\s+False.*shop\/web/s);
  await press('Create check');

  await page.getByRole('link', { name: '1 failing check/web' }).click();
  await sees('.fleet tbody').toMatch(/^poor\s+Degraded\s+check\/web[^]{0,60}$/);
  await page.getByRole('link', { name: 'poor' }).click();
  await sees('[aria-label=Conditions]').toMatch(/check\/web\s+False.*shop\/web/s);
  await press('Choose checks');
  await page.getByLabel('check/web').uncheck();
  await press('Save');
  await sees('main > .heading').toContain('Healthy');
});

test('a cluster is added with an agent, which is seen to join and gets a new token', async () => {
  const { page, press, sees, errors } = await open(await newOrg(rollcall, 'edges'));
  async function manifestFor(verb) {
    await page.getByLabel('Image').fill('not an image');
    await page.getByLabel("Rollcall's address").fill('https://rollcall.test');
    await press(verb);
    await sees('dialog').toContain('Must name an image');
    await page.getByLabel('Image').fill('example.test/rollcall:1');
    await press(verb);
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByText('Download it').click(),
    ]);
    const manifest = await readFile(await download.path(), 'utf8');
    expect(manifest).toBe(await page.getByLabel('Apply this').inputValue());
    await press('Close');
    return manifest;
  }
  await press('Add cluster');
  await page.getByLabel('Connection').selectOption('agent');
  await page.getByLabel('Name', { exact: true }).fill('edge');
  const [token] = (await manifestFor('Register')).match(/rca_[\w-]+/);
  await sees('tbody').toMatch(/edge\s+Unknown\s+AgentNotJoined/);
  await page.getByRole('link', { name: 'edge', exact: true }).click();
  await sees('[aria-label=Access]').toContain('Has not joined yet');

  await startAgent(rollcall.url, token, { env: await podIn(await simulate()) });
  await sees('[aria-label=Access]').toMatch(/Connected .*ago, version \d/s);
  await page.route('**/agent-manifest?*', (route) => route.abort(), { times: 1 });
  await press('New agent token');
  await page.getByLabel('The older tokens end').selectOption('revoke');
  expect(await manifestFor('Create token')).not.toContain(token);
  await sees('[aria-label=Access]').toContain('Disconnected');
  expect(errors, 'only the request that the test failed').toEqual([
    expect.stringContaining('ERR_FAILED'),
  ]);
});

test('a source is previewed, added and followed, and its held removals are confirmed', async () => {
  const [org, hub] = [await newOrg(rollcall, 'importers'), await startKubernetes()];
  await register(org, 'hub', hub);
  const secrets = '/api/v1/namespaces/default/secrets';
  for (const name of ['a', 'b', 'c', 'broken']) {
    const value = name === 'broken' ? HTML : (await simulate()).kubeconfig();
    await hub.api('POST', secrets, {
      metadata: { name, labels: { fleet: 'yes' } },
      stringData: { value },
    });
  }
  const { page, press, sees, errors } = await open(org, '/sources');
  await press('Add source');
  await page.getByLabel('Name', { exact: true }).fill('flux');
  await page.getByLabel('Import from').selectOption('Kubeconfig');
  const fields = { Hub: 'hub', Namespace: 'default', 'Label selector': 'fleet', 'Key of': 'value' };
  for (const [label, text] of Object.entries(fields)) await page.getByLabel(label).fill(text);
  await press('Show what it would import');
  await sees('dialog').toContain('3 to import, 1 failing');
  await press('Create source');
  await sees().toMatch(/flux\s+Kubeconfig\s+hub\/default\s+failing\s+3/);
  await press('1 left out');
  await sees('dialog').toMatch(/broken\s+failed/);
  await press('Close');

  await hub.api('DELETE', secrets);
  await press('Review removals');
  await sees('dialog').toContain('a, b, c');
  await press('Remove clusters');
  await sees().toMatch(/hub\/default\s+ok\s+0/);

  const sync = { resource: { apiVersion: 'v1', kind: 'ConfigMap' }, source: { cluster: 'hub' } };
  await org.api('POST', '/v1/syncs', { name: 'maps', ...sync, target: { selector: 'env=prod' } });
  await sees('[aria-label=Syncs]').toMatch(
    /maps\s+ConfigMap\s+hub\/\*\s+env=prod\s+ok\s+0 of 0 synced/,
  );
  expect(errors).toEqual([]);
});

test('a search shows what it found and who did not answer, and can be stopped', async () => {
  const org = await newOrg(rollcall, 'search');
  (await enrol(org, 'eu')).setFault(servingPods([pod('web'), pod(HTML, 'log4j-app:2.14')]));
  const other = await enrol(org, 'us');
  other.setFault('no-rbac');
  const { page, press, sees, errors } = await open(org, '/search');
  await page.getByLabel('Image contains').fill('log4j');
  await press('Search');
  await sees('[aria-label=Results]').toMatch(
    /1 found. 1 of 2 clusters did not answer.*eu\s+default\s+<img/s,
  );
  await sees('[aria-label="Did not answer"]').toMatch(/us\s+Forbidden/);

  other.setFault((request) => request.url.includes('/pods'));
  await press('Search');
  await sees('[aria-label=Results]').toContain('1 found so far, in 1 of 2');
  await press('Stop');
  await sees('[aria-label=Results]').toContain('It was stopped, so the result is incomplete');
  expect(errors).toEqual([]);
});

test('a maintenance window is previewed and made, and the reports answer for the fleet', async () => {
  const org = await newOrg(rollcall, 'reports');
  const credentialExpires = new Date(Date.now() + 20 * 86_400_000);
  await enrol(org, 'eu', { labels: { team: 'shop' }, credentialExpires }, { version: 'v1.30.2' });
  await (await enrol(org, 'us', { labels: { team: 'bank' } })).stop();
  await untilReason(org, 'us', 'ConnectionRefused');
  const { page, press, sees, go, errors } = await open(org, '/alerts');
  await press('New silence');
  await page.getByLabel('Or a label selector').fill('team=shop');
  await page.getByLabel('Repeats').selectOption('Every Sunday');
  await page.getByLabel('Time zone').selectOption('Europe/Berlin');
  await page.getByText('Only some conditions').click();
  await page.getByLabel('Ready', { exact: true }).check();
  await page.getByLabel('Maintenance').check();
  await page.getByLabel('Why').fill('patching');
  await sees('dialog').toMatch(/It covers 1 cluster.\s+Sun.* CES?T, for/);
  await press('Create silence');
  await sees('[aria-label=Silences]').toMatch(
    /team=shop \(Ready\) maintenance\s+1\s+0 2 \* \* SUN Europe\/Berlin for 2h.*never/s,
  );

  await go('/reports');
  await sees('[aria-label=Versions]').toMatch(/1.30\s+Ended 2025-07-15\s+1/);
  await sees('[aria-label=Expiring]').toMatch(/eu\s+stated expiry\s+in 19d/);
  await page.getByLabel('Group by').selectOption('team');
  await sees('[aria-label="By team"]').toMatch(
    /team=bank\s+1\s+\d\d?\.\d+%.*team=shop\s+1\s+100.000%/s,
  );
  expect(await page.locator('.days').first().locator('rect.bad').count()).toBeGreaterThan(0);
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    press('Download groups as CSV'),
  ]);
  expect(await readFile(await download.path(), 'utf8')).toMatch(
    /^\uFEFFteam,CLUSTERS,.*\r\nbank,1,.*\r\nshop,1,100,100,/,
  );
  expect(errors).toEqual([]);
});
