import pMap from 'p-map';
import { RollcallError, type SyncStatus, type SyncTarget } from '#contract';
import type { Registry } from '#registry';
import { type BridgeOf, removeSync } from '#registry/bridge';
import { type ClusterState, listStates } from '#registry/clusters';
import { system } from '#registry/store';
import { outageOf, Targets, targetState } from './targets.ts';
import { describe, type Task } from './task.ts';

const CONCURRENCY = 8;

/** One pass at deleting a removed sync's copies. If none is left, the sync itself goes. */
export class Pruner implements Task {
  readonly #registry: Registry;
  readonly #sync: BridgeOf<'sync'>;
  readonly #targets: Targets;
  /** The clusters that may still hold copies. */
  readonly #remaining: Map<string, SyncTarget>;
  #listed = false;

  constructor(registry: Registry, sync: BridgeOf<'sync'>) {
    this.#registry = registry;
    this.#sync = sync;
    this.#targets = new Targets(registry, sync);
    this.#remaining = new Map(sync.status?.targets.map((target) => [target.cluster, target]));
  }

  async run(signal: AbortSignal): Promise<void> {
    const { org, state, status } = this.#sync;
    const isFirstPass = status?.state !== 'pruning';
    const { states } = await listStates(this.#registry, org, {
      matches: (cluster) =>
        this.#remaining.has(cluster.name) || (isFirstPass && this.#targets.includes(cluster)),
    });
    const before = new Map(this.#remaining);
    this.#remaining.clear();
    for (const { name } of states)
      this.#remaining.set(name, before.get(name) ?? targetState(name, 'syncing'));
    this.#listed = true;

    await pMap(states, (cluster) => this.#prune(cluster, signal), { concurrency: CONCURRENCY });
    if (this.#remaining.size === 0)
      await removeSync(this.#registry, system(org, 'bridge'), state.name, state);
  }

  status(): SyncStatus {
    const message = 'Its copies are being deleted. To leave the rest, remove it without prune.';
    const begun = this.#listed || this.#sync.status?.state === 'pruning';
    return {
      state: begun ? 'pruning' : 'waiting',
      message,
      targets: [...this.#remaining.values()],
    };
  }

  async #prune(cluster: ClusterState, signal: AbortSignal): Promise<void> {
    const { name } = cluster;
    const outage = outageOf(cluster);
    if (outage) return void this.#remaining.set(name, outage);
    try {
      const federator = this.#targets.federatorFor(cluster);
      const copies = await federator.copies(signal);
      await pMap(copies, ({ object, source }) => federator.delete(object, { source, signal }), {
        concurrency: CONCURRENCY,
      });
      this.#remaining.delete(name);
    } catch (error) {
      // The copies lie outside the cluster's allowed namespaces, so this sync may not delete them.
      if (error instanceof RollcallError && error.code === 'forbidden')
        this.#remaining.delete(name);
      else this.#remaining.set(name, targetState(name, 'failing', describe(error)));
    }
  }
}
