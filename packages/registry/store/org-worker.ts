import { Semaphore } from 'async-mutex';
import { DatabaseUnavailable } from '#runtime';
import type { WithLogging } from './parts.ts';

const ORGS_AT_ONCE = 4;

/**
 * Runs one background task for each org on its own, so that one org's held lock or error delays no
 * other. An org has one run at a time. A run that fails is logged, and not repeated until a wake.
 */
export class OrgWorker {
  readonly #parts: WithLogging;
  readonly #task: string;
  readonly #work: (org: string) => Promise<unknown>;
  readonly #slots = new Semaphore(ORGS_AT_ONCE);
  readonly #wanted = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #failing = new Set<string>();
  #stopped = false;

  constructor(parts: WithLogging, task: string, work: (org: string) => Promise<unknown>) {
    this.#parts = parts;
    this.#task = task;
    this.#work = work;
  }

  /** Starts a run for the org, after its current one if it has one. Many calls make one run. */
  wake(org: string): void {
    if (this.#stopped) return;
    this.#wanted.add(org);
    if (!this.#running.has(org)) this.#running.set(org, this.#runWhileWanted(org));
  }

  /** Takes no more wakes, and resolves once the runs that were asked for have ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all(this.#running.values());
  }

  async #runWhileWanted(org: string): Promise<void> {
    while (this.#wanted.has(org)) await this.#slots.runExclusive(() => this.#run(org));
    this.#running.delete(org);
  }

  async #run(org: string): Promise<void> {
    const { log, reportError } = this.#parts;
    const task = this.#task;
    this.#wanted.delete(org);
    try {
      await this.#work(org);
      if (this.#failing.delete(org)) log.info({ task, org }, 'task recovered');
    } catch (err) {
      if (!(err instanceof DatabaseUnavailable)) reportError(task, err);
      if (!this.#failing.has(org)) log.warn({ task, org, err }, 'task failed; retrying');
      this.#failing.add(org);
    }
  }
}
