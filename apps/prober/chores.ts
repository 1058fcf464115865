import type { Registry } from '#registry';
import {
  type Chore,
  type ChoreKind,
  claimChore,
  refreshInventory,
  tendCredential,
} from '#registry/health';
import type { DialGate } from './dial-gate.ts';

const CONCURRENCY = 8;

const work: Record<ChoreKind, (registry: Registry, chore: Chore) => Promise<void>> = {
  inventory: refreshInventory,
  credential: tendCredential,
};

/** Works off the chores of one kind that are due, a few at a time. */
export class Chores {
  readonly #registry: Registry;
  readonly #gate: DialGate;
  readonly #kind: ChoreKind;
  readonly #shards: number[];
  #hands = 0;
  #stopped = false;

  constructor(registry: Registry, gate: DialGate, kind: ChoreKind, shards: number[]) {
    this.#registry = registry;
    this.#gate = gate;
    this.#kind = kind;
    this.#shards = shards;
  }

  /** Looks for a chore. Each one that is found starts another look, so none due costs one query. */
  look(): void {
    if (this.#stopped || this.#hands >= CONCURRENCY) return;
    this.#hands += 1;
    void this.#doNext()
      .catch((err: unknown) => {
        if (!this.#stopped) this.#registry.log.warn({ err, chore: this.#kind }, 'chore failed');
        return false;
      })
      .then((found) => {
        this.#hands -= 1;
        if (found) this.look();
      });
  }

  /** A chore that is cut off comes due again. */
  stop(): void {
    this.#stopped = true;
  }

  async #doNext(): Promise<boolean> {
    const chore = await claimChore(this.#registry, this.#kind, this.#shards);
    if (!chore) return false;
    this.look();
    // A renewal that waited behind a cold start could miss its token's life.
    if (this.#kind === 'inventory') await this.#gate.admit('chore');
    await work[this.#kind](this.#registry, chore);
    return true;
  }
}
