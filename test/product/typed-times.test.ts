import { beforeAll, expect, test } from 'vitest';
import { enrol } from '../support/fleet.ts';
import { startRollcall } from '../support/rollcall.ts';

let rollcall;
beforeAll(async () => {
  rollcall = await startRollcall({ roles: 'api' });
  await enrol(rollcall, 'prod');
});

const json = async (...args) => JSON.parse((await rollcall.cli([...args, '-o', 'json'])).stdout);

test('flags take a date, or a time with a space and any zone', async () => {
  expect(await json('token', 'create', 'ci', '--expires', '2097-01-09 22:00:00Z')).toMatchObject({
    expires: '2097-01-09T22:00:00.000Z',
  });
  expect((await rollcall.cli(['events', '--since', '2020-11-01'])).stdout).toContain('prod');
  expect((await rollcall.cli(['events', '--until', '2020-11-01'])).stdout).not.toContain('prod');
  expect(await rollcall.cli(['events', '--since', '2020-11-01 22:00'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('with its zone'),
  });
});

test.each(['2020-11-01', '2020-11-01T22:00:00+0000', '2020-11-01%2022:00Z'])(
  'a query takes %s',
  async (time) => {
    expect((await rollcall.api('GET', `/v1/clusters?asOf=${time}`)).body.clusters).toEqual([]);
    expect((await rollcall.api('GET', `/v1/events?until=${time}`)).body.events).toEqual([]);
  },
);

test('a fleet file with such times applies once, and then changes nothing', async () => {
  const input = `
clusters:
  - name: prod
    credentialExpires: 2097-01-09
silences:
  - cluster: prod
    from: 2097-01-09 22:00:00Z
    until: 2097-01-10 02:00 +0100
    comment: upgrade
`;
  const apply = async () => (await rollcall.cli(['apply', '-f', '-'], { input })).stdout;
  expect(await apply()).toContain('1 created, 1 updated');
  expect(await apply()).toContain('2 unchanged');
});
