import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { temporaryFolder } from '../support/cleanup.ts';
import { enrol, newToken } from '../support/fleet.ts';
import { kubectlWith, startKubernetes } from '../support/kubernetes.ts';
import { startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';
import { register } from './steps.ts';

let kubernetes, rollcall, replica, tools;

const toolsOf = async (caller) => kubectlWith((await caller.cli(['kubeconfig'])).stdout);
const configMap = (name) =>
  JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { a: 'b' } });

beforeAll(async () => {
  const { env } = await startBackend('PostgreSQL');
  [kubernetes, rollcall, replica] = await Promise.all([
    startKubernetes(),
    startRollcall({ env }),
    startRollcall({ env, roles: 'api' }),
  ]);
  await kubernetes.kubectl(['create', 'namespace', 'shop']);
  await register(rollcall, 'prod', kubernetes.kubeconfig(), { default: true });
  await register(rollcall, 'shop', kubernetes.kubeconfig(), {
    namespaces: ['shop', 'missing'],
    force: true,
  });
  tools = await toolsOf(rollcall);
});

test('kubectl applies, gets, watches, deletes and discovers through the generated kubeconfig', async () => {
  const { kubectl, follow } = tools;
  await kubectl(['apply', '-f', '-'], { input: configMap('first') });
  expect(await kubernetes.kubectl(['get', 'configmap', 'first', '-o', 'jsonpath={.data.a}'])).toBe(
    'b',
  );

  const watch = await follow(['get', 'configmaps', '-w', '--output-watch-events'], 'first');
  await kubectl(['delete', 'configmap', 'first']);
  await expect.poll(watch.output).toMatch(/DELETED +first/);
  expect(await kubectl(['auth', 'can-i', 'create', 'pods'])).toBe('yes\n');
  expect(await kubectl(['api-resources'])).toContain('deployments');
});

test('helm installs a chart, in a cluster that is bounded to its namespace', async () => {
  const chart = await temporaryFolder('chart');
  await mkdir(join(chart, 'templates'));
  await writeFile(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: sample\nversion: 1.0.0\n');
  await writeFile(join(chart, 'templates/map.yaml'), configMap('from-helm'));
  await tools.helm(['install', 'sample', chart, '--kube-context', 'shop']);
  expect(await kubernetes.kubectl(['get', 'configmaps', '-n', 'shop'])).toContain('from-helm');
  await expect(tools.kubectl(['--context', 'shop', 'get', 'configmaps', '-A'])).rejects.toThrow(
    'bounded to the namespaces',
  );
});

test('a read token lists, is refused Secrets and writes, and loses its watch when another replica revokes it', async () => {
  const { kubectl, follow } = await toolsOf(
    await newToken(rollcall, 'reader', 'viewer', { gateway: 'read' }),
  );
  await expect(kubectl(['get', 'secrets'])).rejects.toThrow('Forbidden');
  await expect(kubectl(['create', 'namespace', 'mine'])).rejects.toThrow('Forbidden');
  const watch = await follow(['get', 'namespaces', '-w'], 'shop');
  await replica.api('DELETE', '/v1/tokens/reader');
  await watch.ended();
  await expect(kubectl(['get', 'namespaces'])).rejects.toThrow(/unknown or revoked|logged in/);
});

test('every replica serves under one CA', async () => {
  expect(
    await tools.kubectl(['--server', `${replica.tlsUrl}/k8s/default/prod`, 'get', 'namespaces']),
  ).toContain('shop');
});

test('namespaces are listed across clusters, within bounds, and a dead cluster fails only its row', async () => {
  await (await enrol(rollcall, 'dead')).stop();
  const list = async (query) => (await rollcall.api('GET', `/v1/namespaces${query}`)).body.clusters;
  const dead = { name: 'dead', error: expect.stringMatching(/^ConnectionRefused/) };
  expect(await list('')).toEqual([
    dead,
    { name: 'prod', namespaces: expect.arrayContaining(['default', 'kube-system', 'shop']) },
    { name: 'shop', namespaces: ['shop'] },
  ]);
  expect(await list('?name=default')).toEqual([
    dead,
    { name: 'prod', namespaces: ['default'] },
    { name: 'shop', namespaces: [] },
  ]);
});
