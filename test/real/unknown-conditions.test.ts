import { expect, test } from 'vitest';
import { conditionTypes } from '#contract';
import { write } from '../../packages/registry/store/write.ts';
import { openBeside } from '../support/beside.ts';
import { enrol } from '../support/fleet.ts';
import { startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';

test('a condition of a type that a later release added is kept by every reader', async () => {
  const { env } = await startBackend('PostgreSQL with Redis');
  const rollcall = await startRollcall({ env });
  await enrol(rollcall, 'prod');
  const get = async (path) => (await rollcall.api('GET', path)).body;
  const { uid } = await get('/v1/clusters/prod');

  const lastTransitionTime = new Date().toISOString();
  const added = {
    type: 'DisksFree',
    status: 'False',
    reason: 'DiskFull',
    message: '',
    lastTransitionTime,
  };
  await write(await openBeside(rollcall), { org: 'default', actor: 'root' }, (writer) =>
    writer.append([
      { type: 'ClusterConditionChanged', cluster: 'prod', uid, data: { ...added, previous: null } },
    ]),
  );

  const types = [...conditionTypes, 'DisksFree'];
  const typesAt = async (path) => (await get(path)).conditions.map(({ type }) => type);
  const { position } = await get('/v1/clusters');
  expect(await typesAt('/v1/clusters/prod')).toEqual(types);
  expect(await typesAt(`/v1/clusters/prod?asOf=${position}`)).toEqual(types);
  expect((await get('/v1/alerts')).alerts).toMatchObject([
    { cluster: 'prod', condition: 'DisksFree', reason: 'DiskFull' },
  ]);
  expect((await rollcall.cli(['cluster', 'get', 'prod'])).stdout).toContain('DisksFree');

  expect((await rollcall.cli(['admin', 'rebuild'], { env: rollcall.env })).code).toBe(0);
  expect(await typesAt('/v1/clusters/prod')).toEqual(types);
});
