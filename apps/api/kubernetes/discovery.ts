import { kinds, VERSION } from './kinds.ts';

const resourceList = (groupVersion: string, resource: object): object => ({
  apiVersion: 'v1',
  kind: 'APIResourceList',
  groupVersion,
  resources: [resource],
});

function groupOf(name: string): object {
  const version = { groupVersion: `${name}/${VERSION}`, version: VERSION };
  return { name, versions: [version], preferredVersion: version };
}

/**
 * The discovery documents, by path. /version names the Kubernetes whose conventions are followed.
 */
export const discovery = new Map<string, object>([
  ['/version', { major: '1', minor: '34', gitVersion: 'v1.34.0+rollcall' }],
  ['/api', { kind: 'APIVersions', versions: ['v1'], serverAddressByClientCIDRs: [] }],
  [
    '/api/v1',
    resourceList('v1', {
      name: 'namespaces',
      singularName: 'namespace',
      kind: 'Namespace',
      shortNames: ['ns'],
      namespaced: false,
      verbs: ['get'],
    }),
  ],
  [
    '/apis',
    { apiVersion: 'v1', kind: 'APIGroupList', groups: kinds.map(({ group }) => groupOf(group)) },
  ],
  ...kinds.flatMap(({ group, kind, plural }): [string, object][] => [
    [`/apis/${group}`, { apiVersion: 'v1', kind: 'APIGroup', ...groupOf(group) }],
    [
      `/apis/${group}/${VERSION}`,
      resourceList(`${group}/${VERSION}`, {
        name: plural,
        singularName: kind.toLowerCase(),
        kind,
        namespaced: true,
        verbs: ['get', 'list', 'watch'],
      }),
    ],
  ]),
]);
