import { z } from 'zod';
import { type BuiltInCheck, passed } from '../check.ts';
import { digest } from '../run-check.ts';
import { hasFailed, type Nodes, readNodes } from './nodes.ts';

const MOST_REMEMBERED = 200;

/** The young nodes that were seen ready. One of them that is not ready now is not joining. */
const memorySchema = z.array(z.string()).catch([]);

export const nodesReady: BuiltInCheck<Nodes> = {
  type: 'NodesReady',
  about: {
    severity: 'varies',
    summary: 'Every node is ready, apart from those that an autoscaler is adding or removing',
    reason: 'NodesNotReady',
    remedy:
      'Run `kubectl describe node NAME`, and check the machine and its kubelet. If the machine is gone for good, delete the node. The alert is critical when no node is ready, and a warning otherwise.',
  },
  rights: [{ apiGroups: [''], resources: ['nodes'], verbs: ['list'] }],
  read: (reader) => reader.once(readNodes),
  judge({ ready, young, notReady }, { now, memory: stored }) {
    const wereReady = new Set(memorySchema.parse(stored));
    const relapsed = notReady.filter(
      ({ state, name }) => state === 'new' && wereReady.has(digest(name)),
    );
    const failed = notReady.filter((node) => hasFailed(node, now) || relapsed.includes(node));
    const names = [...relapsed.map(({ name }) => name), ...young].slice(0, MOST_REMEMBERED);
    const memory = names.length > 0 ? names.map(digest) : undefined;
    if (failed.length === 0) return { memory, verdict: passed('AllNodesReady') };
    return {
      memory,
      verdict: {
        status: 'False',
        reason: 'NodesNotReady',
        severity: ready === 0 ? 'critical' : 'warning',
        message: `${failed.length} of ${ready + failed.length} nodes are not ready`,
        faults: failed.map(({ name }) => ({ name })),
      },
    };
  },
};
