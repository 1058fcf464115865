import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { simulate } from '../support/fleet.ts';
import { startRollcall } from '../support/rollcall.ts';
import { checks, emptyHistory, violations } from './checker.ts';
import { diceOf } from './dice.ts';
import { keepWatching, keepWriting, recordLog } from './workload.ts';

test('the embedded database keeps every acknowledged write through kill -9 under load', async () => {
  const rollcall = await startRollcall({ env: { ROLLCALL_PROBE_INTERVAL: '500ms' } });
  const [history, dice, stop] = [
    emptyHistory('default'),
    diceOf('embedded'),
    new AbortController(),
  ];
  keepWatching(history, rollcall);
  const cluster = await simulate();
  const writers = [...'abcdefgh'].map((name) =>
    keepWriting({ history, apis: [rollcall] }, cluster, diceOf(name), name, stop.signal),
  );
  const acknowledged = () =>
    history.writes.filter(({ outcome }) => outcome === 'acknowledged').length;
  for (let kills = 0; kills < 4; kills += 1) {
    const enough = acknowledged() + 30;
    await expect.poll(acknowledged).toBeGreaterThan(enough);
    await sleep(dice.between(0, 500));
    await rollcall.kill();
    await rollcall.restart();
  }
  stop.abort();
  await Promise.all(writers);
  await recordLog(history, rollcall);

  const { writes, chain, watchers, answers } = checks;
  expect(violations(history, { writes, chain, watchers, answers })).toEqual([]);
});
