// Serves a share of the simulated clusters of fleet.ts, and answers each of its messages.
import { startSimulatedCluster } from '../../test/support/simulated-cluster.ts';
import { realisticPods } from './realistic-pods.ts';
import { realisticReplies } from './realistic-replies.ts';

/** Above the ports of system services, and below those of `freePort` and outgoing connections. */
const FIRST_PORT = 10_000;
const clusters = [];

const commands = {
  async start({ size, shape, ...options }) {
    for (let port = FIRST_PORT; clusters.length < size; port += 1) {
      try {
        clusters.push(await startSimulatedCluster({ ...options, port }));
      } catch (error) {
        if (error.code !== 'EADDRINUSE') throw error;
      }
    }
    const handler = shape && realisticReplies(shape);
    for (const cluster of clusters) cluster.setFault(handler);
    return clusters.map(({ server, identity }) => ({ server, identity }));
  },

  traffic: () =>
    clusters.map((cluster) => {
      const requests = cluster.requests.splice(0);
      const rounds = requests.filter(
        ({ path, authorization }) =>
          path === '/readyz' && authorization === `Bearer ${cluster.token}`,
      ).length;
      return { rounds, looks: requests.filter(({ path }) => path.endsWith('/apiservices')).length };
    }),

  pods(options) {
    const handler = realisticPods(options);
    for (const cluster of clusters) cluster.setFault(handler);
    return [];
  },

  async behave({ servers, as }) {
    const chosen = new Set(servers);
    for (const cluster of clusters.filter(({ server }) => chosen.has(server))) {
      cluster.setFault(as === 'silent' ? 'hang' : undefined);
      await (as === 'refusing' ? cluster.stop() : cluster.start());
    }
    return [];
  },
};

process.on('message', async ({ command, ...input }) =>
  process.send(await commands[command](input)),
);
process.on('disconnect', () => process.exit());
