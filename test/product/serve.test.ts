import { rename, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../support/cleanup.ts';
import { enrol, eventsOf, moreRounds, problem, untilReason } from '../support/fleet.ts';
import { logLines } from '../support/log-lines.ts';
import { quickRounds } from '../support/modes.ts';
import { subscribe } from '../support/receivers.ts';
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

test('every line is JSON, whatever Node or a library has to say', async () => {
  const library = join(await temporaryFolder(), 'library.cjs');
  await writeFile(
    library,
    `process.on('SIGUSR2', () => {
      process.emitWarning('a warning');
      console.warn('two\\nlines', { token: 'a-secret' });
      setTimeout(() => Promise.reject(new Error('a crash')));
    });`,
  );
  const rollcall = await startRollcall({ env: { NODE_OPTIONS: `--require ${library}` } });
  rollcall.signal('SIGUSR2');
  expect(await rollcall.ended()).toBe(1);

  const lines = logLines(rollcall);
  for (const line of [
    { level: 'info', msg: expect.stringContaining('#token=') },
    { level: 'warn', msg: 'two\nlines' },
    { level: 'warn', err: expect.objectContaining({ message: 'a warning' }) },
    { level: 'fatal', err: expect.objectContaining({ message: 'a crash' }) },
  ]) {
    expect(lines).toContainEqual(expect.objectContaining(line));
  }
  expect(rollcall.output('stdout')).not.toMatch(/a-secret|#token=/);
});

test('a burst of alerts draws no warning from Node', async () => {
  const rollcall = await startRollcall({ env: quickRounds });
  const names = Array.from({ length: 16 }, (_, index) => `cluster-${index}`);
  for (const cluster of await Promise.all(names.map((name) => enrol(rollcall, name))))
    await cluster.stop();
  for (const name of names) await untilReason(rollcall, name, 'ConnectionRefused');
  const receiver = await subscribe(rollcall, 'hook');
  await expect.poll(receiver.alerts).toHaveLength(names.length);
  await rollcall.stop();
  expect(logLines(rollcall).filter(({ msg }) => msg === 'process warning')).toEqual([]);
});
