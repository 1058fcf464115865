import type { DialTraffic } from '#registry/health';

/** Late arrivals show a narrow path for this long after the last of them. */
const EVIDENCE_MS = 5000;
/** And this much longer for each, since another prober may have as many still to connect. */
const EVIDENCE_EACH_MS = 100;
const LONGEST_EVIDENCE_MS = 30_000;
const KEPT_MS = 60_000;
/** Clusters that lose their connections in one event notice it within this time of each other. */
const TOGETHER_MS = 10_000;
/** With more, a few clusters that fail by chance would pass for a crowd. */
const MOST_PROBERS_COUNTED = 4;

/**
 * Follows the clusters that need a connection. Arrivals speak only for clusters that began to wait
 * with them or after them, so a fleet that always has some bad links cannot hide an outage for ever.
 */
export class Reconnections {
  /** How many probers share the fleet. Each sees only its part of a crowd, so its counts are scaled up. */
  probers = 1;
  /** Since when each has waited. */
  readonly #waiting = new Map<object, number>();
  /** Oldest first. */
  readonly #lateArrivals: { at: number; since: number }[] = [];
  /** When each cluster last had a connection cut. Oldest first. */
  readonly #cuts = new Map<object, number>();

  /** How many clusters have just had a connection closed or reset by the other side. */
  get clustersCut(): number {
    this.#forgetOldCuts();
    return this.#scaled(this.#cuts.size);
  }

  /** The traffic of all clusters just now. */
  get traffic(): DialTraffic {
    const oldest = performance.now() - EVIDENCE_MS;
    const lateArrivals = this.#recent().filter(({ at }) => at > oldest).length;
    return { waiting: this.#scaled(this.#waiting.size), lateArrivals: this.#scaled(lateArrivals) };
  }

  noteCut(cluster: object): void {
    this.#forgetOldCuts();
    this.#cuts.delete(cluster);
    this.#cuts.set(cluster, performance.now());
  }

  /** Notes that a cluster needs a connection, unless that is known already. */
  begin(cluster: object): void {
    if (!this.#waiting.has(cluster)) this.#waiting.set(cluster, performance.now());
  }

  /** Notes that a cluster has its connection, is known to be down, or is gone. */
  end(cluster: object, { late = false } = {}): void {
    const since = this.#waiting.get(cluster);
    this.#waiting.delete(cluster);
    if (late && since !== undefined) this.#recent().push({ at: performance.now(), since });
  }

  /** The traffic as it bears on one cluster. One that is known to be down has no part in it. */
  seenBy(cluster: object): DialTraffic {
    const since = this.#waiting.get(cluster);
    if (since === undefined) return { waiting: 0, lateArrivals: 0 };
    const together = this.#recent().filter(
      (arrival) => arrival.at > since - EVIDENCE_MS && arrival.since <= since + TOGETHER_MS,
    );
    const holdsMs = Math.min(LONGEST_EVIDENCE_MS, EVIDENCE_MS + EVIDENCE_EACH_MS * together.length);
    const holds = performance.now() < (together.at(-1)?.at ?? -Infinity) + holdsMs;
    return {
      waiting: this.#scaled(this.#waiting.size),
      lateArrivals: holds ? this.#scaled(together.length) : 0,
    };
  }

  #scaled(count: number): number {
    return count * Math.min(this.probers, MOST_PROBERS_COUNTED);
  }

  #forgetOldCuts(): void {
    const oldest = performance.now() - TOGETHER_MS;
    for (const [cluster, at] of this.#cuts) {
      if (at >= oldest) return;
      this.#cuts.delete(cluster);
    }
  }

  #recent(): { at: number; since: number }[] {
    const oldest = performance.now() - KEPT_MS;
    while ((this.#lateArrivals[0]?.at ?? Infinity) < oldest) this.#lateArrivals.shift();
    return this.#lateArrivals;
  }
}
