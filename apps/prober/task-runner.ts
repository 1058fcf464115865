import type { Registry } from '#registry';
import { type Chore, type ChoreKind, claimChores } from '#registry/health';

const CONCURRENCY = 32;

/** Works off the chores of one kind that are due, some at a time. */
export class Chores {
  readonly #registry: Registry;
  readonly #kind: ChoreKind;
  readonly #shards: number[];
  readonly #work: (chore: Chore) => Promise<void>;
  #busy = 0;
  #claiming = false;
  #stopped = false;

  constructor(
    registry: Registry,
    kind: ChoreKind,
    shards: number[],
    work: (chore: Chore) => Promise<void>,
  ) {
    this.#registry = registry;
    this.#kind = kind;
    this.#shards = shards;
    this.#work = work;
  }

  /** Claims what is due, once half of the hands are free. A full claim leads to another look. */
  look(): void {
    if (this.#stopped || this.#claiming || this.#busy > CONCURRENCY / 2) return;
    const room = CONCURRENCY - this.#busy;
    this.#claiming = true;
    claimChores(this.#registry, this.#kind, this.#shards, room)
      .finally(() => (this.#claiming = false))
      .then((chores) => chores.forEach((chore) => this.#start(chore, chores.length === room)))
      .catch((error: unknown) => this.#report(error));
  }

  /** A chore that is cut off comes due again. */
  stop(): void {
    this.#stopped = true;
  }

  #start(chore: Chore, moreWait: boolean): void {
    this.#busy += 1;
    this.#work(chore)
      .finally(() => {
        this.#busy -= 1;
        if (moreWait) this.look();
      })
      .catch((error: unknown) => this.#report(error));
  }

  #report(err: unknown): void {
    if (!this.#stopped) this.#registry.reportError(`${this.#kind} chore`, err);
  }
}
