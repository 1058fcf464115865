// Serves the simulated clusters of fleet.ts, and answers each message with what they have seen.
import { randomUUID } from 'node:crypto';
import { createCa } from '../../test/support/certificates.ts';
import { startSimulatedCluster } from '../../test/support/simulated-cluster.ts';

const token = randomUUID();
const ca = await createCa();
// RSA 2048, as kubeadm issues.
const serverCertificate = await ca.issue({
  commonName: 'kube-apiserver',
  hosts: ['127.0.0.1'],
  rsa: true,
});
const clusters = [];
while (clusters.length < Number(process.argv[2])) {
  clusters.push(await startSimulatedCluster({ token, ca, serverCertificate }));
}

process.on('message', () => {
  const seen = { rounds: [], otherRequests: 0, connections: 0 };
  for (const cluster of clusters) {
    const requests = cluster.requests.splice(0);
    const rounds = requests.filter(
      ({ path, authorization }) => path === '/readyz' && authorization === `Bearer ${token}`,
    );
    seen.rounds.push(rounds.length);
    seen.otherRequests += requests.length - rounds.length;
    seen.connections += cluster.connections;
    cluster.connections = 0;
  }
  process.send(seen);
});
process.on('disconnect', () => process.exit());
process.send({ token, caCert: ca.cert, servers: clusters.map(({ server }) => server) });
