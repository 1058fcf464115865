import type { Check } from './check.ts';

export const nodesReady: Check = {
  type: 'NodesReady',
  staleMessage: 'The nodes have not been listed for two inventory intervals.',
  judge({ inventory, notReadyNodes }) {
    if (notReadyNodes === null)
      return {
        status: 'Unknown',
        reason: 'Forbidden',
        message: 'The credential may not list nodes.',
      };
    if (notReadyNodes === 0) return { status: 'True', reason: 'AllNodesReady', message: '' };
    const message = `${notReadyNodes} of ${inventory.nodes} nodes are not ready.`;
    return { status: 'False', reason: 'NodesNotReady', message };
  },
};
