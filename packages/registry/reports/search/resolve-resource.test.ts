import { expect, test } from 'vitest';
import { FailureError } from '#kube';
import { resolveResource } from './resolve-resource.ts';

const widgets = {
  resources: [{ name: 'widgets', kind: 'Widget', namespaced: true, shortNames: ['wd'] }],
};
const group = (name, ...versions) => ({ name, versions: versions.map((version) => ({ version })) });

/** A server from before aggregated discovery, whose metrics API is down. */
const documents = {
  '/apis': { groups: [group('metrics.k8s.io', 'v1'), group('example.com', 'v2', 'v1')] },
  '/apis/example.com/v1': widgets,
  '/apis/example.com/v2': widgets,
};
async function get(path, schema) {
  if (documents[path]) return schema.parse(documents[path]);
  throw new FailureError({ reason: 'UnexpectedResponse', message: '503' });
}

test.each([
  ['wd', 'example.com/v2'],
  ['Widget.example.com', 'example.com/v2'],
  ['widgets.v1.example.com', 'example.com/v1'],
  ['widgets.exam', 'example.com/v2'],
  ['gadgets.example.com', undefined],
])('%s is looked up group by group on an old server', async (typed, apiVersion) => {
  expect((await resolveResource(get, typed))?.apiVersion).toBe(apiVersion);
});

test('a type is not called missing while a group that might serve it is down', async () => {
  await expect(resolveResource(get, 'gadgets')).rejects.toThrow('metrics.k8s.io, which might');
});
