import { type Labels, parseSelector } from '#contract';
import { authorize, type Principal } from '../access/principal.ts';
import type { Writer } from '../write.ts';
import { readBridges } from './queries.ts';

/**
 * Only an admin brings a cluster into a sync or a source: as a target it receives what may be
 * Secrets, and as the origin it decides what others get. `before` is absent for a new cluster.
 */
export async function checkEnlisting(
  { tx, org }: Writer,
  principal: Principal,
  name: string,
  before: Labels | undefined,
  after: Labels,
): Promise<void> {
  if (principal.role === 'admin') return;
  for (const { kind, state } of await readBridges(tx, { org })) {
    const origin = kind === 'sync' ? state.source.cluster : state.cluster;
    if (!before && origin === name) {
      authorize(principal, 'admin', `Registering the cluster that the ${kind} ${state.name} reads`);
    }
    const selects = kind === 'sync' && parseSelector(state.target.selector);
    if (selects && selects(after) && !(before && selects(before))) {
      authorize(principal, 'admin', `Making a cluster a target of the sync ${state.name}`);
    }
  }
}
