/** Deletions that come this close together are judged as one, for up to the longest wait. */
const QUIET_MS = 2000;
const LONGEST_WAIT_MS = 30_000;
/** Fewer than this are removed even if they are all that a source has. */
const FEWEST_HELD = 3;
/** Slower deletions add up over this time, once there are many. */
const WINDOW_MS = 60_000;
const FEWEST_HELD_IN_WINDOW = 10;

/** Whether a source may not remove so many of its clusters at once without a confirmation. */
export const isTooMany = (removed: number, owned: number): boolean =>
  removed >= FEWEST_HELD && removed > owned / 2;

/** Decides when the clusters that have left a source's list are removed, and when an admin must confirm. */
export class RemovalGuard {
  /** The clusters that wait for a confirmation. */
  held: string[];
  /** Since when each cluster has been missing. */
  #missingSince = new Map<string, number>();
  #removals: { time: number; count: number }[] = [];

  constructor(held: string[] = []) {
    this.held = held;
  }

  /** `missing` are those of the source's `owned` clusters that a complete list lacks. */
  review(missing: string[], owned: number, now: number): { remove: string[]; againAt: number } {
    const since = new Map(missing.map((name) => [name, this.#missingSince.get(name) ?? now]));
    this.#missingSince = since;
    // A restore brings entries back one by one, so the rest stay held however few they become.
    const stillHeld = this.held.some((name) => since.has(name));
    this.held = stillHeld ? missing : [];
    if (stillHeld || missing.length === 0) return { remove: [], againAt: Infinity };

    const times = [...since.values()].sort((one, other) => one - other);
    const due = Math.min((times.at(-1) ?? now) + QUIET_MS, (times[0] ?? now) + LONGEST_WAIT_MS);
    if (now < due) return { remove: [], againAt: due };

    this.#removals = this.#removals.filter(({ time }) => now - time < WINDOW_MS);
    const recent = this.#removals.reduce((sum, { count }) => sum + count, 0);
    const total = recent + missing.length;
    if (
      isTooMany(missing.length, owned) ||
      (total >= FEWEST_HELD_IN_WINDOW && isTooMany(total, owned + recent))
    ) {
      this.held = missing;
      return { remove: [], againAt: Infinity };
    }
    return { remove: missing, againAt: Infinity };
  }

  /** Counts clusters that were removed without a confirmation. */
  noteRemoved(count: number, time: number): void {
    this.#removals.push({ time, count });
  }
}
