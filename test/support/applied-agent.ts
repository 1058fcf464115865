import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { podIn, saved, startAgent } from './agent.ts';
import { defer } from './cleanup.ts';

/**
 * Applies a printed manifest, and does a kubelet's part: it runs the Deployment's command as a
 * process, with the pod's environment, its mounted files and its service account.
 */
export async function applyAgent(kubernetes, manifest: string, more = {}) {
  const applied = await kubernetes.kubectl(['apply', '--warnings-as-errors', '-f', '-'], {
    input: manifest,
  });
  expect(applied).toContain('deployment.apps/');
  const objects = parseAllDocuments(manifest).map((document) => document.toJS());
  const bindings = objects.filter(({ kind }) => kind.endsWith('RoleBinding'));
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: bindings });
  defer(() => kubernetes.kubectl(['delete', '--ignore-not-found', '-f', '-'], { input }));

  const { metadata, spec } = objects.find(({ kind }) => kind === 'Deployment');
  const { serviceAccountName, containers, volumes } = spec.template.spec;
  const [{ args, env, volumeMounts }] = containers;
  const files = {};
  for (const { secret, configMap } of volumes[0].projected.sources) {
    const path = secret ? `secrets/${secret.name}` : `configmaps/${configMap.name}`;
    const { data } = await kubernetes.api(
      'GET',
      `/api/v1/namespaces/${metadata.namespace}/${path}`,
    );
    for (const [key, value] of Object.entries(data))
      files[`${volumeMounts[0].mountPath}/${key}`] = await saved(key, secret ? atob(value) : value);
  }
  const token = await kubernetes.kubectl([
    'create',
    'token',
    serviceAccountName,
    '-n',
    metadata.namespace,
  ]);
  const variables = Object.fromEntries(env.map(({ name, value }) => [name, files[value] ?? value]));
  expect(args).toEqual(['agent']);
  const pod = await podIn({ ...kubernetes, token });
  return startAgent(variables.ROLLCALL_URL, undefined, { env: { ...pod, ...variables, ...more } });
}
