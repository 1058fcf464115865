const INITIAL_SIZE = 32;
const LEAST_SIZE = 16;
const GREATEST_SIZE = 256;
const GROWTH_PER_HANDSHAKE = 0.25;
/** A handshake that takes longer than this, and half again as long as the quickest, was queued. */
const QUEUED_MS = 2000;

/**
 * How many handshakes may be in flight. As in TCP, it grows while they complete in good time, and
 * halves when they are queued or lost, once for each window of them.
 */
export class DialWindow {
  #size = INITIAL_SIZE;
  #quickestMs = Infinity;
  #lastHalved = -Infinity;

  get size(): number {
    return Math.floor(this.#size);
  }

  /** `filled` says whether other dials waited for the window meanwhile. One that is not used does not grow. */
  completed(started: number, now: number, filled: boolean): void {
    const tookMs = now - started;
    // With the window at its least, what is still slow is the link and not a queue of our making.
    this.#quickestMs = this.#size === LEAST_SIZE ? tookMs : Math.min(this.#quickestMs, tookMs);
    if (tookMs > Math.max(QUEUED_MS, 1.5 * this.#quickestMs)) this.lost(started, now);
    else if (filled) this.#size = Math.min(GREATEST_SIZE, this.#size + GROWTH_PER_HANDSHAKE);
  }

  lost(started: number, now: number): void {
    if (started <= this.#lastHalved) return;
    this.#lastHalved = now;
    this.#size = Math.max(LEAST_SIZE, this.#size / 2);
  }
}
