import type { Registry } from '#registry';
import { type Task, type TaskKind, claimTasks } from '#registry/health';
import type { Assignment } from './assignment.ts';

const CONCURRENCY = 32;

/** Runs the tasks of one kind that are due, some at a time. */
export class TaskRunner {
  readonly #registry: Registry;
  readonly #kind: TaskKind;
  readonly #assignment: Assignment;
  readonly #work: (task: Task) => Promise<void>;
  #busy = 0;
  #claiming = false;
  #stopped = false;

  constructor(
    registry: Registry,
    kind: TaskKind,
    assignment: Assignment,
    work: (task: Task) => Promise<void>,
  ) {
    this.#registry = registry;
    this.#kind = kind;
    this.#assignment = assignment;
    this.#work = work;
  }

  /** Claims what is due, once at most half of the slots are busy. After a full claim it claims again. */
  claimDue(): void {
    if (this.#stopped || this.#claiming || this.#busy > CONCURRENCY / 2) return;
    const room = CONCURRENCY - this.#busy;
    this.#claiming = true;
    const claimed = this.#registry.clock.now();
    const isLeased = (): boolean => this.#assignment.heldSince(claimed);
    claimTasks(this.#registry, this.#kind, this.#assignment.share, room)
      .finally(() => (this.#claiming = false))
      .then((tasks) =>
        tasks.forEach((task) => this.#start({ ...task, isLeased }, tasks.length === room)),
      )
      .catch((error: unknown) => this.#report(error));
  }

  /** A task that is cut off comes due again. */
  stop(): void {
    this.#stopped = true;
  }

  #start(task: Task, moreWait: boolean): void {
    this.#busy += 1;
    this.#work(task)
      .finally(() => {
        this.#busy -= 1;
        if (moreWait) this.claimDue();
      })
      .catch((error: unknown) => this.#report(error));
  }

  #report(err: unknown): void {
    if (!this.#stopped) this.#registry.reportError(`${this.#kind} task`, err);
  }
}
