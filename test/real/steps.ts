import { expect } from 'vitest';
import { moreRounds } from '../support/fleet.ts';
import { registerKubeconfig } from '../support/ways.ts';

export async function register(rollcall, name, kubeconfig, fields = {}) {
  const { status, body } = await registerKubeconfig(rollcall, {
    name,
    kubeconfig,
    ...fields,
  });
  expect(status, JSON.stringify(body)).toBe(201);
  return body;
}

export const conditionOf = (cluster, type) =>
  cluster.conditions.find((condition) => condition.type === type);

export async function readyOf(rollcall, name) {
  return conditionOf((await rollcall.api('GET', `/v1/clusters/${name}`)).body, 'Ready');
}

export async function waitForReady(rollcall, name, status, reason) {
  await expect.poll(() => readyOf(rollcall, name)).toMatchObject({ status, reason });
}

export async function allEvents(rollcall, filter = '', after = 0) {
  const { body } = await rollcall.api('GET', `/v1/events?limit=1000&after=${after}&${filter}`);
  const rest = body.next === undefined ? [] : await allEvents(rollcall, filter, body.next);
  return [...body.events, ...rest];
}

/** The events in which Ready changed its status, and not only its reason. */
export async function transitions(rollcall, name) {
  const events = await allEvents(rollcall, `cluster=${name}&type=ClusterConditionChanged`);
  return events
    .map(({ data }) => data)
    .filter(({ type, status, previous }) => type === 'Ready' && status !== previous?.status);
}

export async function statusHistory(rollcall, name) {
  return (await transitions(rollcall, name)).map(({ status }) => status);
}

/** The main job: a real cluster is added, dies and comes back, and its history says so. */
export async function expectTheStory(rollcall, kubernetes) {
  const added = await rollcall.cli([
    'cluster',
    'add',
    'prod',
    '--kubeconfig',
    kubernetes.kubeconfigFile,
  ]);
  expect(added.code, added.stderr).toBe(0);
  expect(await readyOf(rollcall, 'prod')).toMatchObject({ status: 'True', reason: 'Healthy' });
  await moreRounds(rollcall, 'prod', 1);

  const killed = new Date().toISOString();
  await kubernetes.kill();
  try {
    await waitForReady(rollcall, 'prod', 'False', 'ConnectionRefused');
  } finally {
    await kubernetes.start();
  }
  await waitForReady(rollcall, 'prod', 'True', 'Healthy');

  const history = await transitions(rollcall, 'prod');
  expect(history.map(({ status }) => status)).toEqual(['True', 'False', 'True']);
  const [up, down, back] = history.map(({ lastTransitionTime }) => lastTransitionTime);
  expect([up, killed, down, back].toSorted()).toEqual([up, killed, down, back]);

  const shown = await rollcall.cli(['cluster', 'history', 'prod']);
  expect(shown.stdout).toMatch(/Registered.*Healthy.*ConnectionRefused.*Healthy/is);
}
