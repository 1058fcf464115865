import { randomUUID } from 'node:crypto';
import { createServer } from 'node:https';
import type { KeyPair } from '#seal';
import { listenOnLoopback } from './loopback.ts';

export type Fault = 'refuses' | 'etcd' | 'token';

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

function answersOf({ version, nodes, gpusPerNode }: Shape): Map<string, unknown> {
  const node = {
    status: {
      conditions: [{ type: 'Ready', status: 'True' }],
      allocatable: { 'nvidia.com/gpu': String(gpusPerNode) },
    },
  };
  return new Map<string, unknown>([
    ['/readyz', 'ok'],
    ['/version', { gitVersion: version }],
    ['/api', { versions: ['v1'] }],
    ['/api/v1/nodes', { items: Array<object>(nodes).fill(node) }],
    ['/api/v1/namespaces/kube-system', { metadata: { uid: randomUUID() } }],
    ['/apis/networking.k8s.io/v1/ingressclasses', { items: [{ metadata: { name: 'nginx' } }] }],
  ]);
}

/** A TLS server on loopback that answers the few requests of a probe and an inventory, for anyone. */
export async function simulateCluster(
  certificate: KeyPair,
  shape: Shape,
): Promise<SimulatedCluster> {
  const answers = answersOf(shape);
  let fault: Fault | undefined;

  function answer(path: string): [status: number, body: unknown] {
    if (fault === 'token') return [401, {}];
    if (fault === 'etcd' && path === '/readyz') return [500, '[-]etcd failed: reason withheld\n'];
    return [answers.has(path) ? 200 : 404, answers.get(path) ?? {}];
  }

  const server = createServer({ ...certificate, keepAliveTimeout: 0 }, ({ url = '' }, response) => {
    const [status, body] = answer(url.replace(/\?.*/, ''));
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
