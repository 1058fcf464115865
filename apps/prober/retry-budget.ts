const LEAST_PER_SECOND = 10;
/** However many clusters are down, each is dialled about this often. */
const CYCLE_SECONDS = 30;
const MOST_EARNED = 64;

/**
 * Rations the dials of clusters that are known to be down, so that they cannot fill a path. They
 * get a steady trickle, and each that connects earns two more, so that a recovery spreads fast.
 */
export class RetryBudget {
  #trickle = LEAST_PER_SECOND;
  #refilled = performance.now();
  #earned = 0;

  /** Takes one dial from the trickle, if it has one. `waiting` is how many clusters want one. */
  takeFromTrickle(waiting: number): boolean {
    const now = performance.now();
    const perSecond = Math.max(LEAST_PER_SECOND, waiting / CYCLE_SECONDS);
    const added = ((now - this.#refilled) / 1000) * perSecond;
    this.#trickle = Math.min(LEAST_PER_SECOND, this.#trickle + added);
    this.#refilled = now;
    if (this.#trickle < 1) return false;
    this.#trickle -= 1;
    return true;
  }

  takeEarned(): boolean {
    if (this.#earned === 0) return false;
    this.#earned -= 1;
    return true;
  }

  connected(): void {
    this.#earned = Math.min(MOST_EARNED, this.#earned + 2);
  }
}
