import { randomUUID } from 'node:crypto';
import { createServer } from 'node:https';
import type { KeyPair } from '#seal';
import { listenOnLoopback } from './loopback.ts';

export type Fault = 'refuses' | 'etcd' | 'token' | 'webhook';

export interface SimulatedCluster {
  server: string;
  /** Without a fault, it recovers. */
  suffer(fault?: Fault): void;
}

export interface Shape {
  version: string;
  nodes: number;
  gpusPerNode: number;
  latencyMs: number;
}

const ADMISSION = '/apis/admissionregistration.k8s.io/v1';
const ALL_SLICES = '/apis/discovery.k8s.io/v1/endpointslices';
const POLICY_SERVICE = { namespace: 'policy', name: 'policy-webhook' };

const slicesOf = ({ namespace, name }: typeof POLICY_SERVICE): object => ({
  items: [
    { metadata: { namespace, labels: { 'kubernetes.io/service-name': name } }, endpoints: [{}] },
  ],
});

const podOf = (image: string): object => ({
  metadata: {
    name: image.replace(/:.*/, '-0'),
    namespace: 'default',
    creationTimestamp: new Date(),
  },
  spec: { containers: [{ name: 'main', image }] },
});

function answersOf({ version, nodes, gpusPerNode }: Shape): Map<string, unknown> {
  const node = (_: unknown, index: number): object => ({
    metadata: { name: `node-${index}` },
    status: {
      conditions: [{ type: 'Ready', status: 'True' }],
      allocatable: { 'nvidia.com/gpu': String(gpusPerNode) },
    },
  });
  const webhook = {
    name: 'validate.policy.example.com',
    clientConfig: { service: POLICY_SERVICE },
  };
  const pods = { items: ['nginx:1.29', ...(nodes % 4 === 0 ? ['log4j-app:2.14'] : [])].map(podOf) };
  return new Map<string, unknown>([
    ['/readyz', 'ok'],
    ['/version', { gitVersion: version }],
    ['/api', { versions: ['v1'] }],
    [
      '/api/v1',
      { resources: [{ name: 'pods', kind: 'Pod', namespaced: true, shortNames: ['po'] }] },
    ],
    ['/apis', { groups: [] }],
    ['/api/v1/pods', pods],
    ['/api/v1/namespaces/default/pods', pods],
    ['/api/v1/nodes', { items: Array.from({ length: nodes }, node) }],
    ['/api/v1/namespaces/kube-system', { metadata: { uid: randomUUID() } }],
    ['/apis/networking.k8s.io/v1/ingressclasses', { items: [{ metadata: { name: 'nginx' } }] }],
    [
      `${ADMISSION}/validatingwebhookconfigurations`,
      { items: [{ metadata: { name: 'policy' }, webhooks: [webhook] }] },
    ],
    [`${ADMISSION}/mutatingwebhookconfigurations`, { items: [] }],
    [ALL_SLICES, slicesOf(POLICY_SERVICE)],
    ['/api/v1/namespaces/policy/services/policy-webhook', {}],
    ['/apis/apiregistration.k8s.io/v1/apiservices', { items: [] }],
    [
      '/apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices',
      slicesOf({ namespace: 'kube-system', name: 'kube-dns' }),
    ],
  ]);
}

/** A TLS server on loopback that answers the few requests of probes, checks, inventories and a search for pods. */
export async function simulateCluster(
  certificate: KeyPair,
  shape: Shape,
): Promise<SimulatedCluster> {
  const answers = answersOf(shape);
  let fault: Fault | undefined;

  function answer(url: string): [status: number, body: unknown] {
    const path = url.replace(/\?.*/, '');
    if (/\/pods\?.*Selector=/.test(url))
      return [400, { kind: 'Status', message: 'A simulated cluster takes no selectors' }];
    if (fault === 'token') return [401, {}];
    if (fault === 'etcd' && path === '/readyz') return [500, '[-]etcd failed: reason withheld\n'];
    if (fault === 'webhook' && path === ALL_SLICES) return [200, { items: [] }];
    if (path.includes('/leases/')) return [200, { spec: { renewTime: new Date() } }];
    return [answers.has(path) ? 200 : 404, answers.get(path) ?? {}];
  }

  const server = createServer({ ...certificate, keepAliveTimeout: 0 }, ({ url = '' }, response) => {
    const [status, body] = answer(url);
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    setTimeout(
      () => response.writeHead(status).end(text),
      shape.latencyMs * (1 + Math.random() ** 3),
    );
  });
  const port = await listenOnLoopback(server);

  return {
    server: `https://127.0.0.1:${port}`,
    suffer(next) {
      fault = next;
      if (fault === 'refuses') server.close().closeAllConnections();
      // If another program has taken the port meanwhile, the cluster stays down.
      else if (!server.listening) listenOnLoopback(server, port).catch(() => undefined);
    },
  };
}
