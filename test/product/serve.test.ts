import { rename, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { enrol, eventsOf, moreRounds, problem } from '../support/fleet.ts';
import { runCli, startRollcall } from '../support/rollcall.ts';

test('a bad setting stops the start, by name', async () => {
  expect(await runCli(['serve', '--probe-interval', '5'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^ROLLCALL_PROBE_INTERVAL must be a duration/),
  });
});

test('the embedded registry keeps its secrets private and its folder to itself', async () => {
  const rollcall = await startRollcall();
  await enrol(rollcall, 'a-telling-name');
  await moreRounds(rollcall, 'a-telling-name', 1);

  for (const file of ['root-token', 'seal-keys']) {
    expect((await stat(join(rollcall.dataDir, file))).mode & 0o777).toBe(0o600);
  }
  expect(rollcall.output()).toContain('rollcall cluster add');
  expect(rollcall.output()).not.toContain(rollcall.token);

  const open = (path) => rollcall.api('GET', path, undefined, { token: null });
  expect([(await open('/livez')).body, (await open('/readyz')).body]).toEqual(['ok', 'ok']);
  const metrics = (await open('/metrics')).body;
  expect(metrics).toMatch(/^rollcall_probe_rounds_total\{outcome="Healthy"\} [1-9]/m);
  expect(metrics).not.toContain('a-telling-name');

  const second = await runCli(['serve', '--port', '0', '--data-dir', rollcall.dataDir]);
  expect(second).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Another Rollcall process'),
  });
});

test('SIGTERM ends watches and exits cleanly, and a start without the seal key says so', async () => {
  const rollcall = await startRollcall();
  await enrol(rollcall, 'prod');
  const events = await eventsOf(rollcall);
  const watch = await rollcall.watch();
  expect(await rollcall.stop()).toBe(0);
  await watch.ended;

  const keys = join(rollcall.dataDir, 'seal-keys');
  await rename(keys, `${keys}.kept`);
  expect(await runCli(['serve', '--port', '0', '--data-dir', rollcall.dataDir])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('ROLLCALL_SEAL_KEYS lacks the key'),
  });
  await rename(`${keys}.kept`, keys);

  await rollcall.restart({ ROLLCALL_ROLES: 'prober' });
  expect(await rollcall.api('GET', '/v1/clusters')).toMatchObject(
    problem(404, 'not_found', 'api role'),
  );
  await rollcall.restart({ ROLLCALL_ROLES: 'api' });
  expect(await eventsOf(rollcall)).toEqual(events);
});
