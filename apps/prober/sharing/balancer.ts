import type { Registry } from '#registry';
import { hasUnplaced, orgsWithBadPaths, rebalance, reviewLocations } from '#registry/health';
import { OrgWorker } from '#registry/store';
import { type QueueBackend, repeat, type Repeating } from '#runtime';
import { forgetGonePeers } from './forget-peers.ts';
import type { Lease } from './lease.ts';

/** Removals, and outages of clusters with a bad path, change no placement. They are noticed this often. */
const LOOK_AGAIN_MS = 30_000;
const GAP_MS = 250;

/** Keeps the shares even, and watches the locations. Only the first of the probers, by id, does. */
export class Balancer {
  readonly #registry: Registry;
  readonly #lease: Lease;
  readonly #backend: QueueBackend;
  readonly #announce: () => Promise<void>;
  readonly #task: Repeating;
  readonly #locations: OrgWorker;
  /** The probers and the revision of the placements: as last seen, and as last balanced. */
  #seen = '';
  #balanced = { seen: '', at: -Infinity };

  /** `announce` tells all probers of a change. */
  constructor(
    registry: Registry,
    lease: Lease,
    backend: QueueBackend,
    announce: () => Promise<void>,
  ) {
    this.#registry = registry;
    this.#lease = lease;
    this.#backend = backend;
    this.#announce = announce;
    this.#task = repeat('balance probers', LOOK_AGAIN_MS, registry.log, () => this.#balance());
    this.#locations = new OrgWorker(registry, 'review locations', (org) =>
      reviewLocations(registry, org),
    );
  }

  /** Call it after each renewal of the lease. */
  notice(revision: number): void {
    this.#seen = JSON.stringify([revision, this.#members(), this.#lease.peers]);
    if (this.#seen !== this.#balanced.seen) this.#task.hurry(this.#balanced.seen ? GAP_MS : 0);
  }

  /** Call it when a cluster may have been registered. */
  lookForNewClusters(withinMs: number): void {
    this.#task.hurry(withinMs);
  }

  async stop(): Promise<void> {
    await this.#task.stop();
    await this.#locations.stop();
  }

  #members(): Pick<Lease, 'id' | 'location' | 'leaving'>[] {
    const { id, location, leaving, working } = this.#lease;
    return [{ id, location, leaving }, ...working];
  }

  async #balance(): Promise<void> {
    const { db } = this.#registry;
    const lease = this.#lease;
    if (!lease.holds || lease.leaving || lease.staying.some(({ id }) => id < lease.id)) return;
    const [seen, at] = [this.#seen, performance.now()];
    const isCurrent = seen === this.#balanced.seen && at < this.#balanced.at + LOOK_AGAIN_MS;
    if (isCurrent && !(await hasUnplaced(db))) return;

    const moved = await rebalance(db, this.#members());
    this.#balanced = { seen, at };
    if (moved) await this.#announce();
    for (const org of await orgsWithBadPaths(db)) this.#locations.wake(org);
    await forgetGonePeers(this.#registry, this.#backend, lease.peers);
  }
}
