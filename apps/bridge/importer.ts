import { RollcallError, type SourceProblem } from '#contract';
import type { Registry } from '#registry';
import type { BridgeOf } from '#registry/bridge';
import { AWAITS_REMOVAL, importCluster, type Wanted } from '#registry/lifecycle';
import { WorkQueue } from '#syncer';
import { describe } from './task.ts';

/** Retries have their own few slots, so that dead clusters delay no new entry. */
const AT_ONCE = { first: 32, retry: 8 };
const LONGEST_RETRY_MS = 30_000;
/** An entry for a cluster that is registered already is also tried whenever any cluster is removed. */
const DUPLICATE_RETRY_MS = 10 * 60_000;

type Problem = Required<Omit<SourceProblem, 'object'>>;

/** How the last attempt at a name ended. */
interface Outcome {
  /** The entry and its content. */
  key: string;
  problem?: Problem;
  failures: number;
  retryAt: number;
}

const keyOf = ({ entry, digest }: Wanted): string => `${entry.uid} ${digest}`;

function problemOf(error: unknown, wanted: Wanted, isBuilding: boolean): Problem {
  const code = error instanceof RollcallError ? error.code : undefined;
  const message = describe(error);
  // The rest of these messages advises force, which a source does not have.
  if (code === 'duplicate_cluster')
    return { state: 'skipped', message: message.replace(/\. .*/, '.') };
  if (code === 'different_cluster') {
    if (wanted.isSuccessor) return { state: 'waiting', message: AWAITS_REMOVAL };
    const remedy = `If it was rebuilt, remove ${wanted.name}, and it is imported anew.`;
    return {
      state: 'failed',
      message: `It now leads to another cluster than ${wanted.name}. ${remedy}`,
    };
  }
  if (isBuilding && (code === 'cluster_unreachable' || code === 'credential_rejected'))
    return { state: 'waiting', message: `Waiting for it to be built. ${message}` };
  return { state: 'failed', message };
}

/** Imports the entries that a source wants: each once, and again after a failure or a change. */
export class Importer {
  /** The uid of the entry that each cluster came from. */
  readonly holders = new Map<string, string>();
  readonly #registry: Registry;
  readonly #source: BridgeOf<'source'>;
  readonly #onOutcome: () => void;
  readonly #outcomes = new Map<string, Outcome>();
  readonly #running = new Set<string>();
  readonly #queues: Record<keyof typeof AT_ONCE, WorkQueue>;
  #wanted = new Map<string, Wanted>();

  constructor(
    registry: Registry,
    source: BridgeOf<'source'>,
    signal: AbortSignal,
    onOutcome: () => void,
  ) {
    this.#registry = registry;
    this.#source = source;
    this.#onOutcome = onOutcome;
    const work = (name: string): Promise<boolean> => this.#attempt(name).then(() => false);
    this.#queues = {
      first: new WorkQueue(work, AT_ONCE.first, signal),
      retry: new WorkQueue(work, AT_ONCE.retry, signal),
    };
  }

  /** Starts the imports that are due. Returns when the next retry is. */
  follow(wanted: Wanted[]): number {
    this.#wanted = new Map(wanted.map((one) => [one.name, one]));
    for (const name of this.#outcomes.keys())
      if (!this.#wanted.has(name)) this.#outcomes.delete(name);
    const now = performance.now();
    let next = Infinity;
    for (const one of wanted.filter(({ name }) => !this.#running.has(name))) {
      const outcome = this.#outcomeOf(one);
      if (!outcome) this.#queues.first.add(one.name);
      else if (outcome.retryAt <= now) this.#queues.retry.add(one.name);
      else next = Math.min(next, outcome.retryAt);
    }
    return next;
  }

  /** Whether an entry has yet to be tried as it now stands. */
  isPending(wanted: Wanted): boolean {
    return !this.#outcomeOf(wanted);
  }

  /** Why the last attempt at an entry's name failed. It stands until another has ended. */
  problemOf({ name }: Wanted): Problem | undefined {
    return this.#outcomes.get(name)?.problem;
  }

  /** Takes note of removed clusters. One comes back if it is still listed, and it may have had a twin. */
  forget(names: string[]): void {
    if (names.length === 0) return;
    for (const name of names) {
      this.#outcomes.delete(name);
      this.holders.delete(name);
    }
    for (const outcome of this.#outcomes.values())
      if (outcome.problem?.state === 'skipped') outcome.retryAt = 0;
  }

  #outcomeOf(wanted: Wanted): Outcome | undefined {
    const outcome = this.#outcomes.get(wanted.name);
    return outcome?.key === keyOf(wanted) ? outcome : undefined;
  }

  async #attempt(name: string): Promise<void> {
    const wanted = this.#wanted.get(name);
    const last = wanted && this.#outcomeOf(wanted);
    if (!wanted || this.#running.has(name) || (last && last.retryAt > performance.now())) return;
    const key = keyOf(wanted);
    this.#running.add(name);
    try {
      await importCluster(this.#registry, this.#source, wanted);
      this.holders.set(name, wanted.entry.uid);
      this.#outcomes.set(name, { key, failures: 0, retryAt: Infinity });
    } catch (error) {
      const isBuilding =
        !this.holders.has(name) && this.#registry.clock.now() < (wanted.entry.buildingUntil ?? 0);
      const problem = problemOf(error, wanted, isBuilding);
      const failures = (last?.failures ?? 0) + 1;
      const backOffMs = Math.min(250 * 2 ** failures, LONGEST_RETRY_MS);
      const waitMs = problem.state === 'skipped' ? DUPLICATE_RETRY_MS : backOffMs;
      this.#outcomes.set(name, { key, problem, failures, retryAt: performance.now() + waitMs });
    }
    this.#running.delete(name);
    this.#onOutcome();
  }
}
