import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseSelector } from '#contract';
import { enrol } from '../support/fleet.ts';
import { startRollcall } from '../support/rollcall.ts';

test('a list by selector has exactly the clusters that match, through changes of labels and a rebuild', async () => {
  const rollcall = await startRollcall({ roles: 'api', env: { ROLLCALL_RATE_LIMIT: '0' } });
  const fleet = {
    a: {},
    b: { k: '' },
    c: { k: '1', j: 'x' },
    d: { k: '5', j: 'y' },
    e: { j: 'x' },
  };
  for (const [name, labels] of Object.entries(fleet))
    await enrol(rollcall, name, { labels: name === 'c' ? labels : { k: 'x', old: 'x' } });
  for (const name of ['a', 'b', 'd'])
    await rollcall.api('PATCH', `/v1/clusters/${name}`, {
      labels: { k: null, old: null, ...fleet[name] },
    });
  await rollcall.api('DELETE', '/v1/clusters/e');
  await enrol(rollcall, 'e', { labels: fleet.e });

  const tests = ['', '=', '=x', '!=x', '!=', ' in (1,y)', ' notin (5,x)', '>1', '<5'];
  const requirements = ['k', 'j', 'old'].flatMap((key) => [
    `!${key}`,
    ...tests.map((test) => key + test),
  ]);
  const selectors = fc.array(fc.constantFrom(...requirements), { maxLength: 6 }).map(String);
  async function listed(selector) {
    const names = [];
    for (let cursor = ''; cursor !== undefined;) {
      const query = new URLSearchParams({ selector, limit: 2, ...(cursor && { cursor }) });
      const { body } = await rollcall.api('GET', `/v1/clusters?${query}`);
      names.push(...body.clusters.map(({ name }) => name));
      cursor = body.next;
    }
    return names;
  }
  async function check() {
    for (const selector of [...requirements, ...fc.sample(selectors, { seed: 1, numRuns: 60 })]) {
      const matching = Object.keys(fleet).filter((name) => parseSelector(selector)(fleet[name]));
      expect(await listed(selector), selector).toEqual(matching);
    }
  }

  await check();
  await rollcall.stop();
  expect(await rollcall.cli(['admin', 'rebuild'], { env: rollcall.env })).toMatchObject({
    code: 0,
  });
  await rollcall.restart();
  await check();
});
