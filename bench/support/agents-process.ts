// Runs many agents, each with its own tunnel and its own cluster, until its parent ends.
import { startAgent } from '#apps/agent';

process.once('message', async ({ url, token, clusters }) => {
  for (const { server, agentToken } of clusters) {
    await startAgent({
      env: { ROLLCALL_URL: url, ROLLCALL_AGENT_TOKEN: agentToken },
      version: 'bench',
      credential: { read: async () => ({ server, token }), keptMs: Infinity },
      log() {},
    });
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
});
process.on('disconnect', () => process.exit());
