const COLUMNS = ['Name', 'Ready', 'Status', 'Restarts', 'Age', 'IP', 'Node'];
const CORE = {
  kind: 'APIResourceList',
  groupVersion: 'v1',
  resources: [
    { name: 'pods', singularName: 'pod', kind: 'Pod', shortNames: ['po'] },
    { name: 'secrets', singularName: 'secret', kind: 'Secret' },
  ].map((one) => ({ ...one, namespaced: true, verbs: ['get', 'list'] })),
};

export const pod = (name, image = 'nginx:1.29', namespace = 'default') => ({
  metadata: { name, namespace, creationTimestamp: '2026-01-01T00:00:00Z' },
  spec: { containers: [{ name: 'main', image }] },
});

const tableOf = (pods, includeObject) => ({
  kind: 'Table',
  apiVersion: 'meta.k8s.io/v1',
  columnDefinitions: COLUMNS.map((name, at) => ({ name, type: 'string', priority: +(at > 4) })),
  rows: pods.map((one) => ({
    cells: [one.metadata.name, '1/1', 'Running', '0', '12d', '10.244.1.17', 'node-1'],
    object:
      includeObject === 'Object'
        ? { apiVersion: 'v1', kind: 'Pod', ...one }
        : { apiVersion: 'meta.k8s.io/v1', kind: 'PartialObjectMetadata', metadata: one.metadata },
  })),
});

/** What kube-apiserver would answer to discovery or a list of these pods. Undefined for any other request. */
export function podReply(pods, { url, headers }) {
  const { pathname, searchParams } = new URL(url, 'https://cluster');
  if (pathname === '/api') return { kind: 'APIVersions', versions: ['v1'] };
  if (pathname === '/api/v1') return CORE;
  if (pathname === '/apis') return { kind: 'APIGroupList', apiVersion: 'v1', groups: [] };
  const [isList, namespace] = /^\/api\/v1(?:\/namespaces\/([^/]+))?\/pods$/.exec(pathname) ?? [];
  if (!isList) return undefined;
  const all = namespace ? pods.filter(({ metadata }) => metadata.namespace === namespace) : pods;
  const start = Number(searchParams.get('continue') ?? 0);
  const end = start + Number(searchParams.get('limit') ?? all.length);
  const items = all.slice(start, end);
  const list = headers.accept.includes('as=Table')
    ? tableOf(items, searchParams.get('includeObject'))
    : { kind: 'PodList', apiVersion: 'v1', items };
  return { ...list, metadata: end < all.length ? { continue: String(end) } : {} };
}

/** A simulated cluster's handler, which serves these pods. */
export const servingPods = (pods) => (request, response) => {
  const reply = podReply(pods, request);
  if (!reply) return false;
  response.setHeader('content-type', 'application/json').end(JSON.stringify(reply));
};
