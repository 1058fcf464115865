import { expect, test } from 'vitest';
import { enrol, eventsOf, moreRounds } from '../support/fleet.ts';
import { errorLines } from '../support/log-lines.ts';
import { quickRounds } from '../support/modes.ts';
import { run, succeed } from '../support/processes.ts';
import { builtCommand, cleanEnv, startRollcall } from '../support/rollcall.ts';

const SMALL_FILES = '--fsize=1048576';

test('an embedded database that cannot write its log says so and exits, and opens afterwards', async () => {
  const rollcall = await startRollcall({ env: quickRounds });
  await enrol(rollcall, 'prod');
  const events = await eventsOf(rollcall);

  await succeed('prlimit', ['--pid', String(rollcall.pid), SMALL_FILES]);
  expect(await rollcall.ended()).toBe(1);
  const explained = /embedded database.*could not write.*disk has room/;
  expect(errorLines(rollcall).at(-1)).toMatchObject({
    level: 'fatal',
    msg: expect.stringMatching(explained),
  });

  const env = cleanEnv(rollcall.env);
  const again = await run('prlimit', [SMALL_FILES, ...builtCommand, 'serve'], { env });
  expect(again.code).toBe(1);
  expect(again.stdout + again.stderr).toMatch(explained);

  await rollcall.restart();
  expect((await eventsOf(rollcall)).slice(0, events.length)).toEqual(events);
  await moreRounds(rollcall, 'prod');
  const { stdout: input } = await rollcall.cli(['audit', 'export']);
  expect((await rollcall.cli(['audit', 'verify', '-'], { input })).code).toBe(0);
});
