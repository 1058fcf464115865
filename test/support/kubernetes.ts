import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Agent, request } from 'undici';
import { stringify } from 'yaml';
import { base64, createCa } from './certificates.ts';
import { defer, temporaryFolder } from './cleanup.ts';
import { freePort, type RunOptions, startDaemon, succeed } from './processes.ts';
import { findProgram } from './programs.ts';

const flags = (values: object) =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

/** kubectl and helm on a kubeconfig. Each resolves to what was printed, and rejects on failure. */
export async function kubectlWith(kubeconfig: string) {
  const HOME = await temporaryFolder('kubectl');
  const file = join(HOME, 'kubeconfig');
  await writeFile(file, kubeconfig, { mode: 0o600 });
  const env = { PATH: process.env.PATH, HOME, KUBECONFIG: file };
  const runner =
    (name: string) =>
    (args: string[], options: RunOptions = {}) =>
      succeed(findProgram(name), args, { env, ...options });
  return {
    file,
    kubectl: runner('kubectl'),
    helm: runner('helm'),
    /** Starts a kubectl that goes on running, once it has printed `ready`. */
    follow: (args: string[], ready: string, more = {}) =>
      startDaemon(findProgram('kubectl'), args, {
        env: { ...env, ...more },
        ready: (output) => output.includes(ready),
      }),
  };
}

async function startEtcd(folder: string) {
  const url = `http://127.0.0.1:${await freePort()}`;
  const peer = `http://127.0.0.1:${await freePort()}`;
  const args = flags({
    'data-dir': join(folder, 'etcd'),
    'listen-client-urls': url,
    'advertise-client-urls': url,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
    'heartbeat-interval': 10,
    'election-timeout': 100,
  });
  const ready = async () => (await (await fetch(`${url}/health`)).json()).health === 'true';
  return Object.assign(await startDaemon(findProgram('etcd'), args, { ready }), { url });
}

/**
 * A real etcd and kube-apiserver, with RBAC, on loopback. Service account tokens in Secrets are
 * filled in only with `controllerManager`.
 */
export async function startKubernetes({ controllerManager = false, apiserverFlags = {} } = {}) {
  const apiserverProgram = findProgram('kube-apiserver');
  const folder = await temporaryFolder('kubernetes');
  const save = async (name: string, text: string) => {
    await writeFile(join(folder, name), text, { mode: 0o600 });
    return join(folder, name);
  };

  const port = await freePort();
  const server = `https://127.0.0.1:${port}`;
  const ca = await createCa();
  const caData = base64(ca.cert);
  const serving = await ca.issue({
    commonName: 'kube-apiserver',
    hosts: ['127.0.0.1', 'localhost'],
  });
  const signing = await ca.issue({ commonName: 'service-accounts', rsa: true });
  const tokens = { admin: randomUUID(), noRbac: randomUUID() };

  /** `user` is a kubeconfig's user entry; the administrator's unless given. */
  const kubeconfig = (user: object = { token: tokens.admin }) =>
    stringify({
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'real',
      contexts: [{ name: 'real', context: { cluster: 'real', user: 'real' } }],
      clusters: [{ name: 'real', cluster: { server, 'certificate-authority-data': caData } }],
      users: [{ name: 'real', user }],
    });
  const { file: kubeconfigFile, kubectl, helm, follow } = await kubectlWith(kubeconfig());
  const caFile = await save('ca.crt', ca.cert);
  const signingKeyFile = await save('signing.key', signing.key);

  const dispatcher = new Agent({ connect: { ca: ca.cert } });
  defer(() => dispatcher.destroy());
  /** A request as the administrator, which must succeed. */
  async function api(method: string, path: string, body?: object, origin = server) {
    const response = await request(origin + path, {
      dispatcher,
      method,
      headers: {
        authorization: `Bearer ${tokens.admin}`,
        'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
      },
      body: JSON.stringify(body),
    });
    const text = await response.body.text();
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${text}`);
    return response.headers['content-type']?.includes('json') ? JSON.parse(text) : text;
  }

  const etcd = await startEtcd(folder);
  const settings = {
    'etcd-servers': etcd.url,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'tls-cert-file': await save('serving.crt', serving.cert),
    'tls-private-key-file': await save('serving.key', serving.key),
    'client-ca-file': caFile,
    'token-auth-file': await save(
      'tokens.csv',
      `${tokens.admin},admin,admin,system:masters\n${tokens.noRbac},nobody,nobody\n`,
    ),
    'authorization-mode': 'RBAC',
    'service-account-key-file': signingKeyFile,
    'service-account-signing-key-file': signingKeyFile,
    'service-account-issuer': server,
    'service-cluster-ip-range': '10.96.0.0/24',
  };
  const isReady = async (origin: string) => {
    await api('GET', '/readyz', undefined, origin);
    return api('GET', '/api/v1/namespaces/default', undefined, origin);
  };
  async function startReplica(replicaPort: number) {
    const args = flags({ ...settings, ...apiserverFlags, 'secure-port': replicaPort });
    const ready = () => isReady(`https://127.0.0.1:${replicaPort}`);
    return Object.assign(await startDaemon(apiserverProgram, args, { ready }), {
      port: replicaPort,
    });
  }
  const apiserver = await startReplica(port);

  if (controllerManager) {
    await startDaemon(
      findProgram('kube-controller-manager'),
      flags({
        kubeconfig: kubeconfigFile,
        controllers: 'serviceaccount,serviceaccount-token,namespace,garbagecollector',
        'leader-elect': false,
        'secure-port': 0,
        'root-ca-file': caFile,
        'service-account-private-key-file': signingKeyFile,
      }),
      { ready: () => api('GET', '/api/v1/namespaces/default/serviceaccounts/default') },
    );
  }

  return {
    server,
    caData,
    /** `admin` may do anything; `noRbac` is valid and bound to no role. */
    tokens,
    kubeconfig,
    kubeconfigFile,
    api,
    kubectl,
    helm,
    follow,
    /** The first kube-apiserver, and a way to start another on the same etcd. */
    apiserver,
    addReplica: async () => startReplica(await freePort()),
    kill: apiserver.kill,
    start: () => apiserver.start(),
    /** A real kube-scheduler, once it holds its Lease. */
    startScheduler: () =>
      startDaemon(
        findProgram('kube-scheduler'),
        flags({ kubeconfig: kubeconfigFile, 'secure-port': 0 }),
        {
          ready: () =>
            api('GET', '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler'),
        },
      ),
    freezeEtcd: () => etcd.signal('SIGSTOP'),
    thawEtcd: () => etcd.signal('SIGCONT'),

    /** A user entry for `kubeconfig`, with a client certificate for this name and these groups. */
    async certificateUser(commonName: string, organizations: string[] = []) {
      const { cert, key } = await ca.issue({ commonName, organizations });
      return { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) };
    },

    /** A token with no role, which is revoked when its service account in `default` is deleted. */
    async serviceAccountToken(name: string) {
      await kubectl(['create', 'serviceaccount', name]);
      return (await kubectl(['create', 'token', name])).trim();
    },

    /** Takes the same `{ready?, nvidiaGpu?, amdGpu?}` as a simulated cluster. Names keep order. */
    async createNodes(nodes: object[]) {
      for (const [index, { ready = true, nvidiaGpu, amdGpu }] of nodes.entries()) {
        await api('POST', '/api/v1/nodes', {
          metadata: { generateName: `node-${String(index).padStart(5, '0')}-` },
          status: {
            conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
            allocatable: { cpu: '4', 'nvidia.com/gpu': nvidiaGpu, 'amd.com/gpu': amdGpu },
          },
        });
      }
    },
  };
}
