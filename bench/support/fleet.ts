import { fork } from 'node:child_process';
import { randomUUID, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { Mutex } from 'async-mutex';
import { createCa } from '../../test/support/certificates.ts';
import { defer } from '../../test/support/cleanup.ts';
import type { Shape } from './realistic-replies.ts';

/** Each cluster takes two of its process's open files. */
const PER_PROCESS = 4000;

function startProcess() {
  const child = fork(new URL('fleet-process.ts', import.meta.url));
  defer(() => child.kill('SIGKILL'));
  const gone = new AbortController();
  child.on('exit', (code) => gone.abort(new Error(`The fleet exited with ${code}.`)));
  const turn = new Mutex();
  return (command: string, input = {}) =>
    turn.runExclusive(async () => {
      child.send({ command, ...input });
      return (await once(child, 'message', { signal: gone.signal }))[0];
    });
}

/**
 * A copy of a CA's certificate with another serial number. To a client it is another CA, with which
 * nothing can be shared, and it takes no time to make. Nobody checks the signature of a trusted root.
 */
function copyOf({ raw, serialNumber }: X509Certificate, index: number) {
  const der = Buffer.from(raw);
  const serial = Buffer.from(serialNumber, 'hex');
  der.writeUIntBE(index, der.indexOf(serial) + serial.length - 3, 3);
  return `-----BEGIN CERTIFICATE-----\n${der.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END CERTIFICATE-----\n`;
}

/**
 * Simulated TLS clusters with one token and a CA for each, in processes whose CPU nobody is charged for. With
 * a `shape`, they give the checks replies of a realistic size.
 */
export async function startFleet(size: number, shape?: Shape) {
  const hosts = Array.from(
    { length: Math.ceil(size / PER_PROCESS) },
    (_, at) => `127.1.0.${at + 1}`,
  );
  const token = randomUUID();
  const ca = await createCa();
  // RSA 2048, as kubeadm issues.
  const serverCertificate = await ca.issue({ commonName: 'kube-apiserver', hosts, rsa: true });
  const root = new X509Certificate(ca.cert);
  const processes = hosts.map(startProcess);
  const askAll = async (command: string, inputOf: (at: number) => object = () => ({})) =>
    (await Promise.all(processes.map((ask, at) => ask(command, inputOf(at))))).flat();

  const clusters = await askAll('start', (at) => ({
    size: Math.min(PER_PROCESS, size - at * PER_PROCESS),
    host: hosts[at],
    ca: { cert: ca.cert },
    token,
    serverCertificate,
    shape,
  }));
  return {
    token,
    caCert: ca.cert,
    clusters: clusters.map((cluster, index) => ({
      ...cluster,
      name: `cluster-${index}`,
      caCert: copyOf(root, index),
    })),
    /** What each cluster has seen since the last call. A round is a /readyz with the token. */
    takeTraffic: () => askAll('traffic'),
    servePods: (pods: number, delayMs: number) => askAll('pods', () => ({ pods, delayMs })),
    behave: (chosen: { server: string }[], as: 'healthy' | 'refusing' | 'silent') =>
      askAll('behave', () => ({ servers: chosen.map(({ server }) => server), as })),
  };
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;
