// The fleet page at 10,000 clusters, in Chromium.
import { startBrowser } from '../test/support/browser.ts';
import { deploy, unprobed } from './support/deployment.ts';
import { atMost, percentile, round, sum } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { append, flips } from './support/seed.ts';

/** Notes when the first row is on the screen, counted from the start of the navigation. */
const NOTE_FIRST_ROW = `new MutationObserver((_, observer) => {
  if (!document.querySelector('tbody tr')) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.usableAt = performance.now())));
}).observe(document, { childList: true, subtree: true })`;

const SCROLL = `(async () => {
  const frames = [];
  for (let last = performance.now(); frames.length < 300; last += frames.at(-1)) {
    scrollBy(0, 100);
    await new Promise(requestAnimationFrame);
    frames.push(performance.now() - last);
  }
  return frames;
})()`;

export async function* measure() {
  const { api, registry } = await deploy(await startFleet(10_000), unprobed);
  const { clusters } = (await api.api('GET', '/v1/clusters')).body;
  const browse = await startBrowser();

  async function load() {
    const tab = await browse('about:blank');
    await tab.page.addInitScript(NOTE_FIRST_ROW);
    await tab.page.goto(`${api.url}/#token=${api.token}`);
    await tab.page.locator('tbody tr').first().waitFor();
    await tab.page.waitForTimeout(500);
    const files = await tab.page.evaluate(
      'performance.getEntriesByType("resource").map((one) => one.toJSON())',
    );
    const listMs = files.find(({ name }) => name.endsWith('/v1/clusters')).duration;
    const scripts = files.filter(({ name }) => name.endsWith('.js'));
    const usableMs = await tab.page.evaluate('window.usableAt');
    return {
      ...tab,
      listMs,
      usableMs,
      bytes: sum(scripts.map(({ encodedBodySize }) => encodedBodySize)),
    };
  }
  const loads = [];
  while (loads.length < 5) {
    await loads.at(-1)?.page.close();
    loads.push(await load());
  }
  const [usableMs, listMs] = ['usableMs', 'listMs'].map((key) =>
    percentile(
      loads.map((one) => one[key]),
      0.5,
    ),
  );
  const { page, requests, bytes } = loads.at(-1);
  yield atMost(
    'The fleet page is usable, over its list request',
    usableMs / listMs,
    3,
    '×',
    `${round(usableMs)} and ${round(listMs)} ms`,
  );
  yield atMost('Compressed JavaScript of the first load', bytes / 1000, 250, ' KB');

  requests.length = 0;
  for (const start of Array(10).keys())
    await append(registry, flips(clusters.slice(100 * start, 100 * start + 100), 'False'));
  await page.getByRole('button', { name: '1,000 Down' }).waitFor();
  await page.waitForTimeout(2000);
  yield atMost('Requests for a burst of 1,000 changes', requests.length, 0, '');
  yield {
    work: 'A frame while scrolling, p95',
    measured: `${round(percentile(await page.evaluate(SCROLL), 0.95))} ms`,
  };
}
