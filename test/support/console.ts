import { beforeAll, expect } from 'vitest';
import { startBrowser } from './browser.ts';
import { quickChecks, quickRounds } from './modes.ts';
import { startRollcall } from './rollcall.ts';

/** Adds to a tab the assertions that wait for the console. */
export function driving(tab) {
  const { page } = tab;
  const field = (label) => page.getByLabel(label, { exact: true });
  return {
    ...tab,
    field,
    sees: (selector = 'main') =>
      expect.poll(async () => (await page.locator(selector).allInnerTexts()).join('\n')),
    /** The hint or the refusal that stands at a field. */
    noteAt: (label) =>
      expect.poll(() =>
        field(label).evaluate(
          (input) =>
            input.ownerDocument.getElementById(input.getAttribute('aria-describedby'))?.innerText,
        ),
      ),
    /** Submits the open form, and waits until it has closed. */
    async submit(verb) {
      await tab.press(verb);
      await expect.poll(() => page.locator('dialog').allInnerTexts()).toEqual([]);
    },
  };
}

/** Starts a server and a browser for a test file. `started` gets them before the first test. */
export function useConsole(started) {
  let rollcall, browse;
  beforeAll(async () => {
    [rollcall, browse] = await Promise.all([
      startRollcall({ env: { ...quickRounds, ...quickChecks } }),
      startBrowser(),
    ]);
    started(rollcall, browse);
  });
  /** Opens a page of the console, signed in with a caller's token. */
  return async ({ token, url = rollcall.url }, path = '/', options = {}) => {
    const tab = await browse(`${url}/#token=${token}`, options);
    await tab.page.getByRole('navigation').waitFor();
    await tab.go(path);
    return driving(tab);
  };
}
