import { pino } from 'pino';
import { expect, test } from 'vitest';
import { OrgWorker } from './org-worker.ts';

test('an org that hangs or fails holds up no other, and many wakes make one more run', async () => {
  const [runs, errors] = [[] as string[], [] as unknown[]];
  const reportError = (_task: string, error: unknown) => void errors.push(error);
  const log = Object.assign(pino({ level: 'silent' }), { reportError });
  let release = () => {};
  const held = new Promise<void>((resolve) => (release = resolve));
  const worker = new OrgWorker({ log, reportError }, 'test', async (org) => {
    runs.push(org);
    if (org === 'held') await held;
    if (org === 'broken') throw new Error('broken');
  });

  const orgs = ['held', 'broken', 'a', 'b', 'c', 'd'];
  for (const org of orgs) worker.wake(org);
  await expect.poll(() => runs).toEqual(orgs);
  for (const org of ['held', 'held', 'broken']) worker.wake(org);
  await expect.poll(() => runs).toEqual([...orgs, 'broken']);

  release();
  await worker.stop();
  expect(runs).toEqual([...orgs, 'broken', 'held']);
  expect(errors).toHaveLength(2);
});
