const TICK_MS = 10;
const RATION = 5;

/** In order of precedence. */
const purposes = ['confirmation', 'round', 'chore'] as const;
export type Purpose = (typeof purposes)[number];

/**
 * Lets a few connections start in each turn of the event loop, so that a busy process dials more
 * slowly. A handshake costs as much CPU as a hundred warm rounds, and that cost comes some turns
 * after its start: a ration that grew while the loop looked idle would stall it for seconds.
 */
export class DialGate {
  readonly #waiting: Record<Purpose, (() => void)[]> = { confirmation: [], round: [], chore: [] };
  #ticking = false;

  admit(purpose: Purpose): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting[purpose].push(resolve);
      if (!this.#ticking) this.#tick();
    });
  }

  #tick(): void {
    let left = RATION;
    for (const purpose of purposes) {
      const admitted = this.#waiting[purpose].splice(0, left);
      for (const proceed of admitted) proceed();
      left -= admitted.length;
    }
    this.#ticking = left < RATION;
    if (this.#ticking) setTimeout(() => this.#tick(), TICK_MS).unref();
  }
}
