import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import https from 'node:https';
import net from 'node:net';
import { stringify } from 'yaml';
import { base64, createCa } from './certificates.ts';
import { healthyWorkloads, workloadResource } from './simulated-workloads.ts';

export const SIMULATED_VERSION = 'v1.34.3';

const NO_RBAC_PATHS = ['/version', '/readyz', '/api'];
const READYZ_FAILING = '[+]ping ok\n[-]etcd failed: reason withheld\nreadyz check failed\n';

function send(response, status, body, type) {
  const text = typeof body === 'string';
  response.statusCode = status;
  response.setHeader('content-type', type ?? (text ? 'text/plain' : 'application/json'));
  response.end(text ? body : JSON.stringify(body));
}

const refuse = (response, code, reason) =>
  send(response, code, { kind: 'Status', status: 'Failure', message: reason, reason, code });

/** The faults that replace every answer. */
const faults = {
  hang() {},
  drip(_, response) {
    response.writeHead(200, { 'content-type': 'application/json' });
    const timer = setInterval(() => response.write(' '), 20);
    response.on('close', () => clearInterval(timer));
  },
  redirect: (_, response) => response.writeHead(302, { location: '/redirected' }).end(),
  html: (_, response) => send(response, 200, '<html><h1>Sign in</h1></html>', 'text/html'),
  oversize: (_, response) => send(response, 200, 'x'.repeat(2 ** 21)),
  reset: (request) => request.socket.destroy(),
  forbidden: (_, response) => refuse(response, 403, 'Forbidden'),
  echo: (request, response) =>
    send(response, 500, `rejected\0\x1b[31m ${request.headers.authorization}\r\n\x07`),
};

const nodeObject = ({ ready = true, nvidiaGpu, amdGpu }, index) => ({
  metadata: { name: `node-${index}` },
  status: {
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
    allocatable: {
      cpu: '4',
      'nvidia.com/gpu': nvidiaGpu?.toString(),
      'amd.com/gpu': amdGpu?.toString(),
    },
  },
});

function nodeList({ nodes }, query) {
  const name = query.get('fieldSelector')?.replace('metadata.name=', '');
  if (!name) return page('NodeList', nodes, query, nodeObject);
  return { items: nodes.map(nodeObject).filter(({ metadata }) => metadata.name === name) };
}

function page(kind, all, query, toObject) {
  const start = Number(query.get('continue') ?? 0);
  const end = start + Number(query.get('limit') ?? all.length);
  return {
    kind,
    metadata: end < all.length ? { continue: String(end) } : {},
    items: all.slice(start, end).map((item, index) => toObject(item, start + index)),
  };
}

function resource(state, path, query) {
  switch (path) {
    case '/readyz':
      return 'ok';
    case '/version':
      return { major: '1', minor: '34', gitVersion: state.version };
    case '/api':
      return { kind: 'APIVersions', versions: ['v1'] };
    case '/api/v1/nodes':
      return nodeList(state, query);
    case '/api/v1/namespaces/kube-system':
      return { kind: 'Namespace', metadata: { name: 'kube-system', uid: state.identity } };
    case '/apis/networking.k8s.io/v1/ingressclasses':
      return page('IngressClassList', state.ingressClasses, query, (name) => ({
        metadata: { name },
      }));
    default:
      return workloadResource(state.workloads, path);
  }
}

function answer(state, request, response) {
  const { authorization } = request.headers;
  const [path, search] = request.url.split('?');
  state.requests.push({ method: request.method, path, url: request.url, authorization });

  const { fault } = state;
  if (typeof fault === 'function' && fault(request, response) !== false) return;
  if (faults[fault]) return faults[fault](request, response);

  if (!request.socket.authorized && authorization !== `Bearer ${state.token}`) {
    const anonymous = !authorization && !request.socket.getPeerX509Certificate();
    if (!anonymous) return refuse(response, 401, 'Unauthorized');
    if (path !== '/version' && path !== '/readyz') return refuse(response, 403, 'Forbidden');
  }
  if (fault === 'no-rbac' && !NO_RBAC_PATHS.includes(path)) {
    return refuse(response, 403, 'Forbidden');
  }
  if (path === '/readyz' && (fault === 'readyz-failing' || state.roundsToFail > 0)) {
    state.roundsToFail = Math.max(0, state.roundsToFail - 1);
    return send(response, 500, READYZ_FAILING);
  }
  const body = resource(state, path, new URLSearchParams(search));
  return body ? send(response, 200, body) : refuse(response, 404, 'NotFound');
}

// Clusters with one certificate share one TLS server, so that each costs only a listening socket.
const terminators = new WeakMap();

function terminatorFor(certificate, ca) {
  if (!terminators.has(certificate)) {
    const states = new Map();
    const server = https.createServer(
      { ...certificate, ca: ca.cert, requestCert: true, rejectUnauthorized: false },
      (request, response) => {
        const state = states.get(request.socket.localPort);
        if (state) answer(state, request, response);
      },
    );
    // Like kube-apiserver, keep idle connections and send no Keep-Alive hint.
    server.keepAliveTimeout = 0;
    terminators.set(certificate, { server, states });
  }
  return terminators.get(certificate);
}

/**
 * A TLS server on loopback that answers as kube-apiserver does. It accepts `token`, and any client
 * certificate from `ca`. To start many, pass each the same `ca` and `serverCertificate`.
 */
export async function startSimulatedCluster(options = {}) {
  const { host = '127.0.0.1' } = options;
  const ca = options.ca ?? (await createCa());
  const certificate =
    options.serverCertificate ??
    (await ca.issue({ commonName: 'kube-apiserver', hosts: ['127.0.0.1', '::1', 'localhost'] }));
  const terminator = terminatorFor(certificate, ca);
  const state = {
    token: options.token ?? `token-${randomUUID()}`,
    nodes: options.nodes ?? [{}],
    identity: options.identity ?? randomUUID(),
    ingressClasses: options.ingressClasses ?? ['nginx'],
    version: options.version ?? SIMULATED_VERSION,
    workloads: { ...healthyWorkloads(), ...options.workloads },
    requests: [],
    roundsToFail: 0,
  };
  const sockets = new Set();
  const listener = net.createServer({ noDelay: true }, (socket) => {
    cluster.connections += 1;
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket));
    terminator.server.emit('connection', socket);
  });

  const cluster = {
    ca,
    caData: base64(ca.cert),
    identity: state.identity,
    port: options.port ?? 0,
    /** What the checks read. Change it in place. */
    workloads: state.workloads,
    /** Every request so far, as `{method, path, url, authorization}`. */
    requests: state.requests,
    /** How many connections were ever accepted. */
    connections: 0,
    get openConnections() {
      return sockets.size;
    },
    get server() {
      return `https://${net.isIPv6(host) ? `[${host}]` : host}:${cluster.port}`;
    },
    get token() {
      return state.token;
    },
    kubeconfig: () =>
      stringify({
        apiVersion: 'v1',
        kind: 'Config',
        'current-context': 'simulated',
        contexts: [{ name: 'simulated', context: { cluster: 'simulated', user: 'simulated' } }],
        clusters: [
          {
            name: 'simulated',
            cluster: { server: cluster.server, 'certificate-authority-data': cluster.caData },
          },
        ],
        users: [{ name: 'simulated', user: { token: state.token } }],
      }),
    /** A fault's name, or a request handler that returns false to leave the answer as it is. */
    setFault: (fault) => void (state.fault = fault),
    /** Fails /readyz, which every round asks once, exactly this many times. */
    failNext: (rounds) => void (state.roundsToFail = rounds),
    setToken: (token) => void (state.token = token),
    setNodes: (nodes) => void (state.nodes = nodes),
    /** Listens again, on the same port. */
    async start() {
      if (listener.listening) return;
      await once(listener.listen(cluster.port, host), 'listening');
      cluster.port = listener.address().port;
      terminator.states.set(cluster.port, state);
    },
    async stop() {
      if (!listener.listening) return;
      terminator.states.delete(cluster.port);
      const closed = once(listener.close(), 'close');
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
  await cluster.start();
  return cluster;
}
