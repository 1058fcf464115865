import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { beforeAll, expect, test } from 'vitest';
import { temporaryFolder } from '../support/cleanup.ts';
import { enrol, eventsOf, newOrg } from '../support/fleet.ts';
import { quickRounds } from '../support/modes.ts';
import { startReceiver } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

let rollcall;
beforeAll(async () => {
  rollcall = await startRollcall({ env: quickRounds });
});

test('subscriptions, alerts and silences can be run from the command line', async () => {
  const org = await newOrg(rollcall, 'commands');
  const hook = await startReceiver();
  async function cli(line, input = undefined) {
    const { code, stdout, stderr } = await org.cli(line.split(' '), { input });
    expect(code, stderr).toBe(0);
    return stdout;
  }

  const secret = await cli(
    'subscription create ops --url-file - --header X-A=b',
    `${hook.url}\r\n`,
  );
  await cli('subscription test ops');
  const { body, headers } = hook.taken[0];
  expect(new Webhook(secret.trim()).verify(body, headers).type).toBe('rollcall.Test');
  await cli('subscription update ops -l env=prod --condition Ready');
  expect(await cli('subscription list')).toMatch(/ops +webhook +ok +0 +Ready +env=prod/);

  await (await enrol(org, 'prod', { labels: { env: 'prod' } })).stop();
  await expect.poll(() => hook.taken).toHaveLength(2);
  expect(await cli('subscription deliveries ops')).toMatch(/trigger +prod +Ready +delivered/);
  const { id } = JSON.parse(
    await cli('silence create --cluster prod --until 1h --comment x -o json'),
  );
  expect(await cli('alerts')).toMatch(/prod +Ready +ConnectionRefused +silenced/);
  expect(await cli('silence list')).toContain(id);
  await cli(`silence remove ${id}`);

  await hook.stop();
  expect(await org.cli(['subscription', 'test', 'ops'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('cannot be reached'),
  });
  await cli('subscription remove ops');
});

test('apply keeps subscriptions and silences, and an unchanged file appends nothing', async () => {
  const org = await newOrg(rollcall, 'applied');
  await enrol(org, 'prod');
  const hook = await startReceiver();
  const file = join(await temporaryFolder(), 'fleet.yaml');
  async function apply(text, env = {}, ...flags) {
    await writeFile(file, text);
    const variables = { HOOK: hook.url, KEY: 'hunter2', ...env };
    const { stdout, stderr } = await org.cli(['apply', '-f', file, ...flags], { env: variables });
    return stdout + stderr;
  }
  const fleet = `subscriptions:
  - { name: ops, kind: webhook, url: { env: HOOK }, headers: { X-Key: { env: KEY } }, for: 1m }
silences:
  - { selector: env=dev, until: 2099-01-01T00:00:00Z, comment: lab }
  - { until: 2020-01-01T00:00:00Z, comment: over }
`;
  expect(await apply(fleet)).toMatch(/\+ subscription ops.*whsec_.*\+ silence lab.*2 created/s);
  const events = await eventsOf(org);
  expect(await apply(fleet, {}, '--prune')).toContain('0 created, 0 updated, 0 removed');
  expect(await apply(fleet.replace('1m', 'soon'))).toMatch(/line 2: .*for: must be a duration/);
  expect(await eventsOf(org)).toEqual(events);

  const changed = await apply(fleet.replace(', for: 1m', ''), { KEY: 'hunter3' });
  expect(changed).toMatch(/for: 1m -> 0s.*generation 1 -> webhook, generation 2/s);
  expect(changed).not.toContain('hunter');

  expect(await apply('subscriptions: []\nsilences: []', {}, '--prune')).toContain('2 removed');
  expect((await org.api('GET', '/v1/clusters')).body.clusters).toHaveLength(1);
});

test('flags and fleet files set keepFiringFor and the replicas of an Alertmanager', async () => {
  const org = await newOrg(rollcall, 'replicas');
  const [one, two] = [await startReceiver(), await startReceiver()];
  const flags = `--kind alertmanager --url ${one.url} --url ${two.url} --keep-firing-for 2m -o json`;
  const created = await org.cli(`subscription create am ${flags}`.split(' '));
  expect(JSON.parse(created.stdout)).toMatchObject({
    keepFiringFor: '2m',
    status: { replicas: [{}, {}] },
  });

  const file = join(await temporaryFolder(), 'fleet.yaml');
  async function apply(fields) {
    const urls = `['${one.url}', { env: TWO }]`;
    await writeFile(
      file,
      `subscriptions: [{ name: am, kind: alertmanager, urls: ${urls}, ${fields} }]`,
    );
    return (await org.cli(['apply', '-f', file], { env: { TWO: two.url } })).stdout;
  }
  expect(await apply('keepFiringFor: 2m')).toContain('0 updated');
  expect(await apply('')).toContain('keepFiringFor: 2m -> auto');

  await two.stop();
  expect((await org.cli(['subscription', 'test', 'am'])).stderr).toContain('URL 2 of 2');
  expect(one.taken.some(({ body }) => body.includes('RollcallTest'))).toBe(true);
});
