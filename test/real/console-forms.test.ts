import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { useConsole } from '../support/console.ts';
import { enrol, eventsOf, holding, newOrg, newToken, simulate } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { startReceiver, subscribe } from '../support/receivers.ts';

let rollcall;
const open = useConsole((started) => (rollcall = started));
const read = async (org, path) => (await org.api('GET', `/v1/${path}`)).body;
const HOUR = 3_600_000;

test('a form saves only what was edited in it, so that other changes stay', async () => {
  const org = await newOrg(rollcall, 'edits');
  await enrol(org, 'prod', {
    labels: { env: 'dev', old: 'yes' },
    annotations: { note: 'two\nlines' },
  });
  const meanwhile = (patch) => org.api('PATCH', '/v1/clusters/prod', patch);
  const { page, press, submit, field, sees, go } = await open(org, '/clusters/prod');

  await press('Edit labels');
  await meanwhile({ labels: { team: 'shop' } });
  await sees('[aria-label=Inventory]').toContain('team=shop');
  await page.getByRole('textbox').fill('env=prod');
  await submit('Save');

  await press('Settings');
  await meanwhile({ probe: { timeout: '3s' }, ephemeral: true });
  await field('Probe interval').fill('1 min');
  await field('Credential expires').fill('2999-01-01');
  await page.getByLabel('Annotations').fill('owner=shop, cart');
  await submit('Save');

  await press('Choose checks');
  await meanwhile({ skipChecks: ['DNSAvailable'] });
  await field('NodesReady').uncheck();
  await submit('Save');

  const cluster = await read(org, 'clusters/prod');
  expect(cluster.labels).toEqual({ env: 'prod', team: 'shop' });
  expect(cluster).toMatchObject({
    probe: { interval: '60s', timeout: '3s' },
    ephemeral: true,
    credentialExpires: new Date('2999-01-01T00:00').toISOString(),
    annotations: { note: 'two\nlines', owner: 'shop, cart' },
    skipChecks: ['DNSAvailable', 'NodesReady'],
  });

  await org.api('POST', '/v1/checks', { name: 'web', resource: { apiVersion: 'v1', kind: 'Pod' } });
  await go('/checks');
  await press('Edit');
  await org.api('PATCH', '/v1/checks/web', {
    severity: 'critical',
    resource: { apiVersion: 'v1', kind: 'Pod', labelSelector: 'app=web' },
  });
  await field('Namespace; empty for all').fill('shop');
  await submit('Save');
  expect(await read(org, 'checks/web')).toMatchObject({
    severity: 'critical',
    resource: { kind: 'Pod', namespace: 'shop', labelSelector: 'app=web' },
  });

  await org.api('POST', '/v1/grants', { name: 'shop', users: ['ann', 'leaver'] });
  await go('/access');
  await press('Edit');
  await org.api('PATCH', '/v1/grants/shop', { users: ['ann'] });
  await page.getByLabel('Users, one').fill('ann\nleaver\nbob');
  await press('Save');
  await sees('dialog [role=alert]').toContain('Somebody else has changed this to ann');
  expect((await read(org, 'grants/shop')).users).toEqual(['ann']);
});

test('a form that is working cannot be closed or sent again, and its secret is shown', async () => {
  const org = await newOrg(rollcall, 'working');
  const { page, press, button, field, sees, requests } = await open(org, '/tokens', {
    permissions: ['clipboard-read'],
  });
  const held = [];
  await page.route('**/v1/tokens', (route) =>
    route.request().method() === 'POST' ? held.push(route) : route.continue(),
  );
  await press('New token');
  await field('Name').fill('ci');
  await button('Create token').evaluate((one) => [one.click(), one.click()]);
  await sees('dialog').toContain('Working…');
  expect(await button('Cancel').isDisabled()).toBe(true);
  for (const key of ['Enter', 'Escape', 'Escape', 'Escape']) await page.keyboard.press(key);
  await page.goBack();
  await expect.poll(() => held).toHaveLength(1);
  await held[0].continue();

  const token = await page.getByLabel('shown only once').inputValue();
  await press('Copy');
  expect(await page.evaluate('navigator.clipboard.readText()')).toBe(token);
  expect((await read(holding(rollcall, token), 'whoami')).actor).toBe('token:ci');
  expect(requests.filter((request) => request.method() === 'POST')).toHaveLength(1);

  // The second click of a double click lands on whatever has taken the button's place.
  await button('Close').dispatchEvent('click', { detail: 2 });
  await page.keyboard.press('Escape');
  expect(await page.getByLabel('shown only once').isVisible()).toBe(true);
});

test('a silence offers clusters, previews a selector, lasts a typed time, and outlives its row', async () => {
  const org = await newOrg(rollcall, 'silences');
  const cluster = await enrol(org, 'prod-eu', { labels: { env: 'prod' } });
  await enrol(org, 'dev');
  const { page, press, submit, field, noteAt, sees } = await open(org, '/alerts', {
    timezoneId: 'Asia/Tokyo',
  });
  await press('New silence');
  await field('Why').fill('upgrade');
  await field('Or a label selector').fill('prod-eu');
  await noteAt('Or a label selector').toContain('prod-eu is the name of a cluster');
  await press('Create silence');
  await field('Or a label selector').fill('env=prod');
  await noteAt('Or a label selector').toBe('It matches 1 of 2 clusters: prod-eu.');
  await field('Or a label selector').fill('env=porod');
  await noteAt('Or a label selector').toBe('It matches no cluster now.');
  await field('Lasts').fill('soon');
  await press('Create silence');
  await sees('dialog [role=alert]').toContain('Type a length');
  await field('Lasts').fill('2999-01-01 09:00');
  await submit('Create silence');
  await sees('[aria-label=Silences]').toMatch(/env=porod\s+None/);

  await press('New silence');
  await field('One cluster').fill('de');
  await noteAt('One cluster').toBe('No cluster is named de.');
  expect(await page.locator('datalist').first().locator('option').getAttribute('value')).toBe(
    'dev',
  );
  await field('One cluster').fill('dev');
  await field('Or a label selector').fill('env=prod');
  await field('Why').fill('both');
  await press('Create silence');
  await noteAt('Or a label selector').toContain('not both');
  await press('Cancel');

  await cluster.stop();
  await sees('[aria-label=Firing]').toMatch(/prod-eu\s+Firing\s+Not ready\s+critical/);
  await press('Silence');
  await field('Why').fill('flapping');
  await field('Lasts').fill('1h');
  await cluster.start();
  await sees('[aria-label=Firing]').toContain('Nothing is firing');
  await submit('Create silence');

  const [hour, typed, ...others] = (await read(org, 'silences')).silences;
  expect([typed.until, others]).toEqual(['2999-01-01T00:00:00.000Z', []]);
  expect(hour).toMatchObject({ cluster: 'prod-eu', comment: 'flapping' });
  expect((Date.parse(hour.until) - Date.parse(hour.created)) / HOUR).toBeCloseTo(1, 1);
});

test('a subscription is green only once it has delivered, and is edited, disabled and enabled', async () => {
  const org = await newOrg(rollcall, 'subscriptions');
  const receiver = await startReceiver(() => 500);
  const { page, press, submit, field, sees } = await open(org, '/alerts');
  const row = () => sees('[aria-label=Subscriptions] tbody');
  async function sendTest(outcome) {
    await press('Test');
    await press('Send test');
    await sees('dialog').toMatch(outcome);
    await press('Close');
  }
  await press('New subscription');
  await field('Name').fill('hook');
  await field('URL').fill(receiver.url);
  await field('Once the trouble has lasted').fill('7m');
  await press('Subscribe');
  await sees('dialog').toMatch(/signing secret.*Copy.*webhook-signature/s);
  await press('Close');
  await row().toMatch(/untested\s+All conditions\s+7m/);
  await sendTest(/failed.*500/);
  await row().toMatch(/failing.*500/s);
  receiver.answer = () => 200;
  await sendTest(/Test delivered/);
  await row().toMatch(/webhook\s+ok/);
  receiver.answer = () => 503;
  await sendTest(/failed.*503/);
  await row().toContain('last attempt failed');

  await press('Edit');
  await org.api('PATCH', '/v1/subscriptions/hook', { keepFiringFor: '9m' });
  await field('Alert on').selectOption('some');
  await field('NodesReady').check();
  await field('Once the trouble has lasted').fill('');
  await submit('Save');
  await row().toMatch(/Ready, NodesReady\s+0s\s+9m/);
  expect((await read(org, 'subscriptions/hook')).generation).toBe(1);

  await press('Disable');
  await submit('Disable subscription');
  await row().toContain('disabled');
  expect(await page.getByText('Test delivered').count()).toBe(0);
  await press('Edit');
  await field('URL').fill(`${receiver.url}/other`);
  await submit('Save');
  await press('Enable');
  await submit('Enable subscription');
  await row().toContain('untested');
});

test('deliveries open at the newest, say where they stop, and show earlier ones', async () => {
  const org = await newOrg(rollcall, 'deliveries');
  await enrol(org, 'prod');
  const hook = await subscribe(org, 'hook', { types: ['ClusterUpdated'] });
  for (let turn = 0; turn < 105; turn += 1)
    await org.api('PATCH', '/v1/clusters/prod', { labels: { turn: `${turn}` } });
  await expect.poll(() => hook.taken).toHaveLength(105);
  const { page, press, sees } = await open(org, '/alerts');
  for (const opening of ['first', 'cached']) {
    await press('Deliveries');
    await sees('dialog').toContain('These are the newest 100.');
    expect(await page.locator('dialog').evaluate((dialog) => dialog.scrollTop), opening).toBe(0);
    await press('Show earlier deliveries');
    await expect.poll(() => page.locator('dialog tbody tr').count()).toBe(105);
    await press('Close');
  }
});

test('an admin whose own token expires can send the token and grant forms as they are', async () => {
  const expires = new Date(Date.now() + 90 * 24 * HOUR).toISOString();
  const org = await newOrg(rollcall, 'expiring');
  const { page, press, submit, field, noteAt, go } = await open(
    await newToken(org, 'lead', 'admin', { expires }),
    '/tokens',
  );
  await press('New token');
  await field('Name').fill('ci');
  await field('Lasts').fill('365d');
  await press('Create token');
  await noteAt('Lasts').toMatch(/^This token expires at [A-Z].* outlives it/);
  await press('Cancel');

  await press('New token');
  await field('Name').fill('ci');
  await noteAt('Lasts').toContain('As long as your own rights');
  await press('Create token');
  await press('Close');
  await go('/access');
  await press('New grant');
  await field('Name').fill('shop');
  await page.getByLabel('Groups, one').fill('shop');
  await submit('Create grant');
  expect((await read(org, 'tokens')).tokens).toContainEqual(
    expect.objectContaining({ name: 'ci', expires }),
  );
  expect((await read(org, 'grants/shop')).expires).toBe(expires);
});

test('on a phone, a refusal stands in view at its field, in the words of the form', async () => {
  const org = await newOrg(rollcall, 'refusals');
  const cluster = await simulate();
  const { page, press, field, noteAt, sees } = await open(org, '/', {
    viewport: { width: 375, height: 600 },
  });
  const isInView = () =>
    expect.poll(async () => {
      const { y, height } = await page.locator('dialog [role=alert]').first().boundingBox();
      return y >= 0 && y + height <= 600;
    });
  const labels = 'Labels, one key=value to a line';
  await press('Add cluster');
  const config = parse(cluster.kubeconfig());
  config.contexts[0].context.user = 'gone';
  await field('Kubeconfig').fill(JSON.stringify(config));
  await field('Name').fill('Prod EU');
  await field(labels).fill('env=a b');
  await press('Register');
  await noteAt('Name').toMatch(/^Must be a DNS label/);
  await noteAt(labels).toMatch(/^env: must be up to 63/);
  await isInView().toBe(true);
  await sees('dialog').not.toMatch(/body|Invalid/);

  await field('Name').fill('prod');
  await field(labels).fill('');
  const [request] = await Promise.all([
    page.waitForRequest((one) => one.method() === 'POST'),
    press('Register'),
  ]);
  await noteAt('Kubeconfig').toContain(
    `no user named "gone". Its users: "${config.users[0].name}"`,
  );
  await isInView().toBe(true);
  expect(request.postData()).not.toContain(config.users[0].user.token);

  await cluster.stop();
  await field('Kubeconfig').fill(cluster.kubeconfig());
  await press('Register');
  await sees('dialog [role=alert]').toMatch(/refused/i);
  await isInView().toBe(true);
});

test('a real kube-apiserver is added, rotated, and forced in under a second name', async () => {
  const [org, kubernetes] = [await newOrg(rollcall, 'real'), await startKubernetes()];
  const { page, press, submit, field, sees, go } = await open(org);
  await press('Paste a kubeconfig');
  await field('Kubeconfig').fill(kubernetes.kubeconfig());
  await field('Name').fill('real');
  await submit('Register');
  await sees('[aria-label=Inventory]').toMatch(/Kubernetes\s+v1\.\d+/);
  await sees('[aria-label=Conditions]').toContain('Give its expiry in Settings');

  await press('Rotate credential');
  await field('Kubeconfig').fill(kubernetes.kubeconfig({ token: 'wrong' }));
  await press('Rotate');
  await sees('dialog [role=alert]').toContain('not accepted');
  await field('Kubeconfig').fill(
    kubernetes.kubeconfig(await kubernetes.certificateUser('rollcall', ['system:masters'])),
  );
  await submit('Rotate');
  await sees('[aria-label=Access]').toContain('certificate, generation 2');
  await sees('[aria-label=Conditions]').toMatch(/^Ready\s+True/m);

  await go('/');
  await press('Add cluster');
  await field('Kubeconfig').fill(kubernetes.kubeconfig());
  await field('Name').fill('clone');
  await press('Register');
  await sees('dialog [role=alert]').toMatch(/already registered as real.*tick Force/);
  await page.getByLabel('Force').check();
  await submit('Register');
  expect(await eventsOf(org, 'type=ClusterRegistered')).toHaveLength(2);
});
