// Playwright drives only a Firefox of its own making, so Debian's is driven by Puppeteer.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { launch } from 'puppeteer-core';
import { expect, test } from 'vitest';
import { defer, temporaryFolder } from '../support/cleanup.ts';
import { holding, simulate } from '../support/fleet.ts';
import { quickRounds } from '../support/modes.ts';
import { findProgram } from '../support/programs.ts';
import { startRollcall } from '../support/rollcall.ts';

test('in Firefox, a cluster is added, followed, silenced and audited, and a token is made', async () => {
  const [rollcall, cluster] = [await startRollcall({ env: quickRounds }), await simulate()];
  const browser = await launch({
    browser: 'firefox',
    executablePath: findProgram('firefox-esr'),
    defaultViewport: { width: 1280, height: 900 },
  });
  defer(() => browser.close());
  const page = await browser.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  const click = (role, name) => page.locator(`::-p-aria([name="${name}"][role="${role}"])`).click();
  const fill = (name, text) => page.locator(`form [name=${name}]`).fill(text);
  const sees = (selector = 'main') =>
    expect.poll(() => page.$eval(selector, (element) => element.innerText));

  await page.goto(rollcall.url);
  await fill('token', rollcall.token);
  await click('button', 'Sign in');
  await click('button', 'Add cluster');
  const file = join(await temporaryFolder(), 'config');
  await writeFile(file, `\uFEFF${cluster.kubeconfig()}`, 'utf16le');
  await (await page.waitForSelector('[type=file]')).uploadFile(file);
  await sees('dialog').toContain('Context');
  await fill('name', 'Prod');
  await click('button', 'Register');
  await sees('dialog').toContain('Must be a DNS label');
  await fill('name', 'prod');
  await click('button', 'Register');
  await sees().toMatch(/Conditions.*Median \d+ ms/s);

  await click('link', 'Fleet');
  await cluster.stop();
  await sees('tbody').toMatch(/prod\s+Down\s+ConnectionRefused/);
  await click('link', 'Alerts');
  await click('button', 'Silence');
  await fill('comment', 'upgrade');
  await click('button', 'Create silence');
  await sees('[aria-label=Firing]').toContain('Silenced');
  await click('link', 'Audit');
  await sees('tbody').toMatch(/SilenceCreated.*upgrade.*ClusterRegistered/s);

  await click('link', 'Tokens');
  await click('button', 'New token');
  await fill('name', 'ci');
  await click('button', 'Create token');
  await click('button', 'Copy');
  await sees('dialog').toContain('Copied.');
  const token = await page.$eval('textarea', ({ value }) => value);
  expect((await holding(rollcall, token).api('GET', '/v1/whoami')).body.actor).toBe('token:ci');
  await click('button', 'Close');
  await click('button', 'Sign out');
  await sees().toContain('Stay signed in');
  expect(errors).toEqual([]);
});
