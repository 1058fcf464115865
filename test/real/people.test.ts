import { lstat, mkdir, readFile, stat, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import axe from 'axe-core';
import { beforeAll, describe, expect, test } from 'vitest';
import { startBrowser } from '../support/browser.ts';
import { temporaryFolder } from '../support/cleanup.ts';
import { enrol, eventsOf, holding } from '../support/fleet.ts';
import { newLaptop, startWithIssuer } from '../support/issuer.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { startBackend } from '../support/modes.ts';
import { run, startDaemon } from '../support/processes.ts';
import { findProgram } from '../support/programs.ts';
import { startRollcall } from '../support/rollcall.ts';

const accounts = {
  u1: { name: 'Ann Lee', email: 'ann@example.com', groups: ['platform'] },
  u2: { name: 'José', email: 'josé@example.com', groups: ['shop-devs'] },
};
const env = { ROLLCALL_OIDC_USERNAME_CLAIM: 'email' };
const shopGrant = {
  name: 'shop',
  groups: ['shop-devs'],
  gateway: 'write',
  scope: 'env=staging',
  namespaces: ['shop'],
  kubernetesGroups: ['shop-devs'],
};
let browse;

beforeAll(async () => {
  browse = await startBrowser();
});

async function enterAccount(page, account) {
  await page.getByLabel('Account').fill(account);
  await page.getByRole('button', { name: 'Continue' }).click();
}

test("a developer signs in, keeps working across expiry, and is named in the cluster's audit log", async () => {
  const folder = await temporaryFolder('audit');
  const [policy, auditLog] = [join(folder, 'policy.yaml'), join(folder, 'audit.log')];
  await writeFile(
    policy,
    'apiVersion: audit.k8s.io/v1\nkind: Policy\nomitStages: [RequestReceived]\nrules: [{ level: Metadata }]',
  );
  const kubernetes = await startKubernetes({
    apiserverFlags: { 'audit-policy-file': policy, 'audit-log-path': auditLog },
  });
  for (const line of [
    'namespace shop',
    'role maps -n shop --verb=get,list,watch,create --resource=configmaps',
    'rolebinding maps -n shop --role=maps --group=rollcall:shop-devs',
  ])
    await kubernetes.kubectl(['create', ...line.split(' ')]);

  const backend = await startBackend('PostgreSQL');
  const { rollcall, issuer } = await startWithIssuer({
    accounts,
    secret: 'confidential',
    tokenSeconds: 3,
    env: { ...backend.env, ...env },
  });
  const replica = await startRollcall({
    roles: 'api',
    env: { ...backend.env, ...issuer.env, ...env },
  });
  const added = await rollcall.cli(
    `cluster add staging --kubeconfig ${kubernetes.kubeconfigFile} --service-account --renew --impersonate -l env=staging`.split(
      ' ',
    ),
  );
  expect(added.stderr).toContain('ClusterRoleBinding rollcall-impersonate');
  await enrol(rollcall, 'prod', { labels: { env: 'prod' } });
  await replica.api('POST', '/v1/grants', shopGrant);

  const laptop = await newLaptop();
  const signedIn = await laptop.login([rollcall.url], async (url) => {
    const { page } = await browse(url);
    await enterAccount(page, 'u2');
    await page.getByText('You are signed in').waitFor();
  });
  expect(signedIn.code).toBe(0);
  const { token } = JSON.parse((await laptop.cli(['credential'])).stdout).status;
  expect((await holding(replica, token).api('GET', '/v1/whoami')).body.grants).toMatchObject([
    shopGrant,
  ]);

  // Many people keep their kubeconfig behind a link.
  const [link, own] = [join(laptop.home, '.kube/config'), join(laptop.home, 'own.yaml')];
  await mkdir(join(laptop.home, '.kube'));
  await writeFile(own, kubernetes.kubeconfig(), { mode: 0o640 });
  await symlink(own, link);
  expect((await laptop.cli(['kubeconfig', '--merge'])).code).toBe(0);
  expect([(await lstat(link)).isSymbolicLink(), (await stat(own)).mode & 0o777]).toEqual([
    true,
    0o640,
  ]);
  expect(await readFile(own, 'utf8')).not.toContain('session~');

  const kubectl = (line) => run(findProgram('kubectl'), line.split(' '), { env: laptop.env });
  const staging = (line) => kubectl(`--context staging ${line}`);
  expect((await kubectl('config get-contexts -o name')).stdout).toBe(
    'real\nrollcall:hub\nstaging\n',
  );
  expect((await kubectl('auth whoami')).stdout).toContain('system:masters');
  expect((await staging('auth whoami')).stdout).toMatch(
    /rollcall:oidc:josé@example.com\n.*\[rollcall:shop-devs system:authenticated\]/,
  );
  expect((await staging('create configmap first')).code).toBe(0);
  expect((await staging('delete configmap first')).stderr).toContain(
    'User "rollcall:oidc:josé@example.com" cannot delete',
  );
  expect((await staging('get configmaps -n default')).stderr).toContain(
    'Your grant shop reaches only the namespaces shop',
  );
  expect((await staging('get configmaps --as=admin')).stderr).toContain('cannot impersonate');
  const canI = async (line) => (await staging(`auth can-i ${line}`)).stdout.split(/\s/)[0];
  expect([
    await canI('create configmaps'),
    await canI('get secrets'),
    await canI('get nodes'),
  ]).toEqual(['yes', 'no', 'no']);

  const watch = await startDaemon(
    findProgram('kubectl'),
    ['--context=staging', 'get', 'configmaps', '-w'],
    { env: laptop.env, ready: (output) => output.includes('first') },
  );
  for (let round = 0; round < 2; round += 1) {
    const { expirationTimestamp } = JSON.parse((await laptop.cli(['credential'])).stdout).status;
    await expect.poll(() => Date.now()).toBeGreaterThan(Date.parse(expirationTimestamp));
    const copies = await Promise.all(
      Array.from({ length: 10 }, (_, at) => staging(`create configmap map-${round}-${at}`)),
    );
    expect(copies.map(({ stderr }) => stderr).join('')).toBe('');
  }
  await expect.poll(watch.output).toContain('map-1-9');

  const accesses = await eventsOf(rollcall, 'type=ClusterAccessed');
  expect(new Set(accesses.map(({ data }) => data.access))).toEqual(new Set(['read', 'write']));
  const logged = new Map(
    (await readFile(auditLog, 'utf8'))
      .trim()
      .split('\n')
      .map(JSON.parse)
      .map((entry) => [entry.auditID, entry]),
  );
  for (const { actor, actorName, data } of accesses) {
    expect([actor, actorName]).toEqual(['oidc:josé@example.com', 'José']);
    expect(logged.get(data.auditId)).toMatchObject({
      requestURI: expect.stringContaining(data.path),
      user: { username: 'system:serviceaccount:kube-system:rollcall' },
      impersonatedUser: { username: `rollcall:${actor}` },
    });
  }

  await replica.api('DELETE', '/v1/grants/shop');
  await watch.ended();
  expect((await staging('get configmaps')).stderr).toContain('No grant of yours opens staging');
  expect((await laptop.cli(['kubeconfig', '--merge'])).stderr).toContain(
    'Removed what you no longer reach: staging',
  );
}, 300_000);

describe.each([
  ['public', undefined],
  ['confidential', 'confidential'],
])('with a %s client', (_, secret) => {
  test('the console returns to the page that was asked for, and two tabs stay signed in across expiry', async () => {
    const { rollcall, issuer } = await startWithIssuer({ accounts, secret, tokenSeconds: 2, env });
    await enrol(rollcall, 'staging', { labels: { env: 'staging' } });
    const asked = `${rollcall.url}/#/audit?cluster=staging`;
    const { page, press, errors } = await browse(asked);
    await page.getByLabel('Stay signed in').check();
    await press('Sign in with SSO');
    await enterAccount(page, 'u2');
    await page.getByText('ClusterRegistered').last().waitFor();
    expect(page.url()).toBe(asked);

    const second = await page.context().newPage();
    await second.goto(`${rollcall.url}/#/access`);
    await second.getByText('No grant applies to you').waitFor();
    // Each event has both tabs ask at the same moment.
    for (let count = 0; issuer.refreshes < 4; count += 1) {
      await rollcall.api('PATCH', '/v1/clusters/staging', { labels: { count: `n${count}` } });
      await page.getByText(`-> n${count}`).first().waitFor();
    }
    await rollcall.api('POST', '/v1/grants', shopGrant);
    await second.getByText(`rollcall login ${rollcall.url}`).waitFor();
    expect(errors.filter((error) => !error.includes('404'))).toEqual([]);

    await press('Sign out');
    await page.reload();
    await page.getByRole('button', { name: 'Sign in with SSO' }).waitFor();
  });
});

test('an admin manages grants and impersonation in the console, and sees who has access', async () => {
  const { rollcall } = await startWithIssuer({ accounts, env });
  await enrol(rollcall, 'staging', { labels: { env: 'staging' } });
  const { page, press } = await browse(`${rollcall.url}/#/access`, { bypassCSP: true });
  await press('Sign in with SSO');
  await enterAccount(page, 'nobody');
  await page.getByRole('alert').getByText('access_denied').waitFor();
  await press('Sign in with SSO');
  await enterAccount(page, 'u1');
  const violations = async () => {
    await page.evaluate(axe.source);
    return (await page.evaluate('axe.run()')).violations.map(({ id }) => id);
  };
  const grant = async () => (await rollcall.api('GET', '/v1/grants/shop')).body;

  await press('New grant');
  await page.getByLabel('Name', { exact: true }).fill('shop');
  await page.getByLabel('Groups, one').fill('shop-devs\ncn=a,dc=b');
  await page.getByLabel('Access to clusters').selectOption('write');
  await page.getByLabel('Scope').fill('env=staging');
  await page.getByLabel('Namespaces').fill('shop, cart');
  await page.getByLabel('Lasts').fill('4h');
  await page.getByLabel('Reason').fill('<b>Launch</b>');
  expect(await violations()).toEqual([]);
  await press('Create grant');
  await page.getByRole('cell', { name: '<b>Launch</b>' }).waitFor();
  const made = await grant();
  expect(made).toMatchObject({
    groups: ['shop-devs', 'cn=a,dc=b'],
    namespaces: ['shop', 'cart'],
    expires: expect.any(String),
  });
  expect(await violations()).toEqual([]);

  await press('Edit');
  await rollcall.api('PATCH', '/v1/grants/shop', { users: ['meanwhile'] });
  await page.getByRole('cell', { name: 'meanwhile', includeHidden: true }).first().waitFor();
  await page.getByLabel('Access to clusters').selectOption('read');
  await press('Save');
  await expect.poll(grant).toEqual({ ...made, gateway: 'read', users: ['meanwhile'] });

  await page.goto(`${rollcall.url}/#/clusters/staging`);
  await press('Impersonation');
  await page.getByLabel('Act as each caller').check();
  await press('Save');
  await page.getByText('Each caller', { exact: true }).waitFor();
  await press('Who has access');
  await page.getByText('grant shop on env=staging, from oidc:ann@example.com (Ann Lee)').waitFor();
  expect(await violations()).toEqual([]);
  await press('Close');

  await page.getByRole('link', { name: 'Access' }).click();
  await press('Remove');
  await press('Remove grant');
  await page.getByText('No grants yet').waitFor();
});
