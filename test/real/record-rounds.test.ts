import { expect, test } from 'vitest';
import { loadTargets, recordRounds } from '#registry/health';
import { openBeside } from '../support/beside.ts';
import { enrol, reasonsOf } from '../support/fleet.ts';
import { startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';

const reasons = { o: 'Healthy', r: 'ConnectionRefused' };

test('a backlog of rounds is counted in order, in no more queries than a short one', async () => {
  const { env } = await startBackend('PostgreSQL with Redis');
  const rollcall = await startRollcall({
    roles: 'api',
    env: { ...env, ROLLCALL_STALE_AFTER: '1h' },
  });
  for (const name of ['steady', 'blip', 'outage']) await enrol(rollcall, name);
  const registry = await openBeside(rollcall);
  const targets = await loadTargets(registry, 'default');
  let time = Date.now();

  /** Records one round for each letter, and returns the number of queries. */
  async function record(lettersOf) {
    const rounds = targets.flatMap((target) =>
      [...lettersOf[target.name]].map((letter) => {
        time += target.intervalMs;
        return { target, started: time, ended: time, reason: reasons[letter], message: '' };
      }),
    );
    let queries = 0;
    const db = registry.db.withPlugin({
      transformQuery: ({ node }) => node,
      transformResult: async ({ result }) => ((queries += 1), result),
    });
    await recordRounds({ ...registry, db }, rounds);
    return queries;
  }

  const short = await record({ steady: 'o', blip: 'rro', outage: 'rrroo' });
  const long = await record({
    steady: 'o'.repeat(30),
    blip: 'rro'.repeat(10),
    outage: 'r'.repeat(15) + 'o'.repeat(15),
  });
  expect(long).toBe(short);
  expect(await reasonsOf(rollcall, 'steady')).toEqual(['Healthy']);
  expect(await reasonsOf(rollcall, 'blip')).toEqual(['Healthy']);
  expect(await reasonsOf(rollcall, 'outage')).toEqual([...'ororo'].map((one) => reasons[one]));
});
