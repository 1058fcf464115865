import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { Mutex } from 'async-mutex';
import type { Registry } from '#registry';
import { type Peer, readMembership, renewLease } from '#registry/health';
import type { Settings } from '#runtime';

const LONGEST_LEASE_MS = 8000;
const SHORTEST_LEASE_MS = 1500;
const RENEWALS_PER_LEASE = 4;

/** The embedded database has one process, which takes up its earlier lease at once after a crash. */
const newId = ({ databaseUrl }: Settings): string =>
  databaseUrl
    ? `${hostname().replace(/[^\w.-]/g, '-')}-${randomBytes(3).toString('hex')}`
    : 'embedded';

/** This prober's lease, and what its last renewal told of the other probers. */
export class Lease {
  readonly id: string;
  readonly location: string;
  /** Short enough that others take a dead prober's clusters before they go stale. */
  readonly lengthMs: number;
  readonly renewEveryMs: number;
  peers: Peer[] = [];
  /** Set while the prober hands its clusters over. */
  leaving = false;
  readonly #registry: Registry;
  readonly #shards: number[] | undefined;
  readonly #turn = new Mutex();
  #since = Infinity;
  #until = -Infinity;
  #released = false;
  /** When it last renewed a lease that had passed, and the probers that worked before that break. */
  #resumed: { at: number; peers: string[] } | undefined;

  /** `shards` are those of a prober with partitions. */
  constructor(registry: Registry, shards?: number[]) {
    const { settings } = registry;
    this.id = newId(settings);
    this.location = settings.location;
    this.lengthMs = Math.round(
      Math.min(LONGEST_LEASE_MS, Math.max(SHORTEST_LEASE_MS, settings.staleAfter / 3)),
    );
    this.renewEveryMs = Math.round(this.lengthMs / RENEWALS_PER_LEASE);
    this.#registry = registry;
    this.#shards = shards;
  }

  get holds(): boolean {
    return this.#registry.clock.now() < this.#until;
  }

  /** The other probers that count. When the database or the queue was away, they get time to renew. */
  get working(): Peer[] {
    const resumed = this.#resumed;
    const awaited =
      resumed && this.#registry.clock.now() < resumed.at + this.lengthMs ? resumed.peers : [];
    return this.peers.filter(({ id, live, gone }) => live || (!gone && awaited.includes(id)));
  }

  /** The other probers that work, and are not about to leave. */
  get staying(): Peer[] {
    return this.peers.filter(({ live, leaving }) => live && !leaving);
  }

  /** Whether it has held without a break from a time until now. */
  heldSince(time: number): boolean {
    return time >= this.#since && this.holds;
  }

  /** Resolves to the revision of the placements. */
  renew(): Promise<number> {
    return this.#turn.runExclusive(async () => {
      const sent = this.#registry.clock.now();
      const forMs = this.#released ? 0 : this.lengthMs;
      const { id, location, leaving } = this;
      const request = { id, location, leaving, shards: this.#shards, forMs };
      const { wasBroken, peers, revision } = await renewLease(this.#registry.db, request);
      const isFirst = this.#since === Infinity;
      if (wasBroken || isFirst) this.#since = sent;
      if (wasBroken && !isFirst)
        this.#resumed = { at: sent, peers: this.working.map((peer) => peer.id) };
      this.#until = sent + forMs;
      this.peers = peers;
      return revision;
    });
  }

  /** Reads what a renewal would, and leaves the lease as it is. */
  look(): Promise<number> {
    return this.#turn.runExclusive(async () => {
      const { peers, revision } = await readMembership(this.#registry.db, this.id);
      this.peers = peers;
      return revision;
    });
  }

  /** Gives the lease up for good, so that the others need not wait for it to pass. */
  async release(): Promise<void> {
    this.#released = this.leaving = true;
    await this.renew();
  }
}
