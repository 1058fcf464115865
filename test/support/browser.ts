import { chromium } from 'playwright-core';
import { defer } from './cleanup.ts';
import { findProgram } from './programs.ts';

export async function startBrowser() {
  const browser = await chromium.launch({ executablePath: findProgram('chromium') });
  defer(() => browser.close());
  /** A page with no stored state. `errors` and `requests` fill as it is used. */
  return async (url: string, options = {}) => {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 800 },
      ...options,
    });
    defer(() => context.close());
    const page = await context.newPage();
    const [errors, requests] = [[], []];
    page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('request', (request) => requests.push(request));
    await page.goto(url);
    const press = (name: string) => page.getByRole('button', { name, exact: true }).click();
    return { page, errors, requests, press };
  };
}

/** The sign-in link in what a server has printed. */
export const linkIn = (output: string) => output.match(/http[^\s"]+#token=\w+/)?.[0];
