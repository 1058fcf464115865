// Replies with the fields and sizes that a kube-apiserver gives, managedFields and caBundles included.
import { randomBytes, randomUUID } from 'node:crypto';

export interface Shape {
  nodes: number;
  nodesReady: boolean;
}

const API_SERVICES = 30;
const WEBHOOKS = 10;
const VERSION_KEY = '"resourceVersion":"';
const time = '2026-01-01T00:00:00Z';
const times = (length: number, make: (index: number) => object) =>
  Array.from({ length }, (_, index) => make(index));

function object(name: string, body: object, more = {}) {
  const fieldsOf = (value) =>
    typeof value === 'object'
      ? Object.fromEntries(
          Object.entries(value).map(([key, inner]) => [`f:${key}`, fieldsOf(inner)]),
        )
      : {};
  const manager = {
    manager: 'helm',
    operation: 'Update',
    apiVersion: 'v1',
    time,
    fieldsType: 'FieldsV1',
  };
  const metadata = {
    name,
    uid: randomUUID(),
    resourceVersion: '123456789',
    creationTimestamp: time,
    labels: { 'app.kubernetes.io/name': name, 'app.kubernetes.io/managed-by': 'Helm' },
    managedFields: [{ ...manager, fieldsV1: fieldsOf(body) }],
    ...more,
  };
  return { metadata, ...body };
}

const condition = (type: string, status: string) => ({
  type,
  status,
  lastTransitionTime: time,
  reason: 'Local',
  message: 'Local APIServices are always available',
});

const apiService = (index: number) =>
  object(`v1.group-${index}.example.com`, {
    spec: {
      group: `group-${index}.example.com`,
      version: 'v1',
      groupPriorityMinimum: 1000,
      versionPriority: 100,
    },
    status: { conditions: [condition('Available', 'True')] },
  });

const configuration = (index: number) =>
  object(`add-on-${index}`, {
    webhooks: [
      {
        name: `validate.add-on-${index}.example.com`,
        clientConfig: {
          service: {
            namespace: `add-on-${index}`,
            name: `hook-${index}`,
            path: '/validate',
            port: 443,
          },
          caBundle: randomBytes(1150).toString('base64'),
        },
        rules: times(3, () => ({
          operations: ['CREATE', 'UPDATE'],
          apiGroups: ['apps'],
          apiVersions: ['v1'],
          resources: ['deployments'],
          scope: '*',
        })),
        failurePolicy: 'Fail',
        matchPolicy: 'Equivalent',
        namespaceSelector: {},
        objectSelector: {},
        sideEffects: 'None',
        timeoutSeconds: 10,
        admissionReviewVersions: ['v1'],
      },
    ],
  });

const slice = (namespace: string, service: string) =>
  object(
    `${service}-abcde`,
    {
      addressType: 'IPv4',
      endpoints: times(2, (index) => ({
        addresses: [`192.0.2.${index}`],
        conditions: { ready: true, serving: true, terminating: false },
        targetRef: { kind: 'Pod', namespace, name: `${service}-${index}`, uid: randomUUID() },
        nodeName: `node-${index}`,
      })),
      ports: [{ name: 'https', protocol: 'TCP', port: 9443 }],
    },
    { namespace, labels: { 'kubernetes.io/service-name': service } },
  );

const node = (index: number, ready: boolean) =>
  object(`node-${index}`, {
    status: {
      allocatable: { cpu: '4', memory: '16Gi', pods: '110' },
      conditions: [
        ...['MemoryPressure', 'DiskPressure', 'PIDPressure'].map((type) =>
          condition(type, 'False'),
        ),
        condition('Ready', ready ? 'True' : 'Unknown'),
      ],
      images: times(30, (image) => ({
        names: [`images.example.com/app-${image}@sha256:${'0'.repeat(64)}`],
        sizeBytes: 1e8,
      })),
    },
  });

const COLUMNS = [
  'Name',
  'Status',
  'Roles',
  'Age',
  'Version',
  'Internal-IP',
  'External-IP',
  'OS-Image',
  'Kernel-Version',
  'Container-Runtime',
];
const row = (index: number, ready: boolean) => ({
  cells: [
    `node-${index}`,
    ready ? 'Ready' : 'NotReady',
    '<none>',
    '90d',
    'v1.34.3',
    '192.0.2.1',
    '<none>',
    'Ubuntu 24.04.3 LTS',
    '6.8.0-87-generic',
    'containerd://2.1.4',
  ],
  object: null,
});

/** A request handler for a simulated cluster. It leaves other requests to the cluster. */
export function realisticReplies({ nodes, nodesReady }: Shape) {
  let version = 1e9;
  const resourceVersion = String(version);
  const list = (items: object[], metadata = {}) =>
    Buffer.from(JSON.stringify({ metadata: { resourceVersion, ...metadata }, items }));
  const replies = {
    apiservices: list(times(API_SERVICES, apiService)),
    validatingwebhookconfigurations: list(times(WEBHOOKS / 2, configuration)),
    mutatingwebhookconfigurations: list(
      times(WEBHOOKS / 2, (index) => configuration(index + WEBHOOKS / 2)),
    ),
    endpointslices: list(times(WEBHOOKS, (index) => slice(`add-on-${index}`, `hook-${index}`))),
  };
  const dns = list([slice('kube-system', 'kube-dns')]);
  // The server's cache ignores `limit`, so the table always comes whole.
  const table = Buffer.from(
    JSON.stringify({
      metadata: { resourceVersion },
      columnDefinitions: COLUMNS.map((name) => ({
        name,
        type: 'string',
        description: 'x'.repeat(200),
      })),
      rows: times(nodes, (index) => row(index, nodesReady)),
    }),
  );
  const pages = new Map<string, Buffer>();
  function nodePage(search: string) {
    const query = new URLSearchParams(search);
    const start = Number(query.get('continue'));
    const end = Math.min(nodes, start + Number(query.get('limit')));
    const items = times(end - start, (index) => node(start + index, nodesReady));
    pages.set(search, list(items, end < nodes ? { continue: String(end) } : {}));
    return pages.get(search);
  }

  function replyTo({ url, headers }) {
    const [path, search] = url.split('?');
    if (path === '/api/v1/nodes')
      return headers.accept.includes('as=Table') ? table : (pages.get(search) ?? nodePage(search));
    if (path.endsWith('/kube-system/endpointslices')) return dns;
    if (!path.includes('/leases/')) return replies[path.split('/').at(-1)];
    const spec = {
      holderIdentity: randomUUID(),
      leaseDurationSeconds: 15,
      renewTime: new Date().toISOString(),
    };
    return JSON.stringify(object('lease', { spec }));
  }

  return (request, response) => {
    const reply = request.url === '/readyz' ? undefined : replyTo(request);
    if (!reply) return false;
    // In a living cluster, no two lists have the same resourceVersion.
    if (reply instanceof Buffer)
      reply.write(String(++version), reply.indexOf(VERSION_KEY) + VERSION_KEY.length);
    response.setHeader('content-type', 'application/json').end(Buffer.from(reply));
  };
}
