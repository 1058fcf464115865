import { chromium, type Page } from 'playwright-core';
import { defer } from './cleanup.ts';
import { findProgram } from './programs.ts';

export async function startBrowser() {
  const browser = await chromium.launch({ executablePath: findProgram('chromium') });
  defer(() => browser.close());
  /** A tab with no stored state. */
  return async (url: string, options = {}) => {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 800 },
      ...options,
    });
    defer(() => context.close());
    return openIn(await context.newPage(), url);
  };
}

/** `errors` and `requests` fill as the tab is used. */
async function openIn(page: Page, url: string) {
  const [errors, requests] = [[], []];
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('request', (request) => requests.push(request));
  await page.goto(url);
  const base = url.replace(/#.*/, '');
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  return {
    page,
    errors,
    requests,
    button,
    press: (name: string) => button(name).click(),
    go: (path: string) => page.goto(`${base}#${path}`),
    /** Another tab of the same browser, at the same server. */
    newTab: async (hash = '') => openIn(await page.context().newPage(), base + hash),
  };
}

/** The sign-in link in what a server has printed. */
export const linkIn = (output: string) => output.match(/http[^\s"]+#token=\w+/)?.[0];
