import type { SourceProblem, SourceStatus } from '#contract';
import type { Registry } from '#registry';
import {
  type BridgeOf,
  type Listed,
  type Listing,
  listingFor,
  RemovalGuard,
} from '#registry/bridge';
import { type ClusterState, type Fleet, followClusters } from '#registry/clusters';
import {
  AWAITS_REMOVAL,
  CandidateReader,
  dropImported,
  type ImportPlan,
  planImport,
} from '#registry/lifecycle';
import { repeat, type Repeating } from '#runtime';
import { Importer } from './importer.ts';
import { describe, FIRST_LIST, requireOrigin, type Task } from './task.ts';

/** Changes that come within this time share one pass over the list. */
const GATHER_MS = 200;
/** Imports end many times a second, and a pass costs time in proportion to the whole list. */
const AFTER_IMPORT_MS = 2000;
/** A list that recovers unchanged tells nobody, so an incomplete one is looked at this often. */
const INCOMPLETE_MS = 1000;
const IDLE_MS = 60_000;

type Summary = Pick<SourceStatus, 'state' | 'reason' | 'message'>;

/** Keeps the registry in step with one source's list. */
export class SourceRunner implements Task {
  readonly #registry: Registry;
  readonly #source: BridgeOf<'source'>;
  readonly #reader: CandidateReader;
  readonly #guard: RemovalGuard;
  #fleet: Fleet = new Map();
  #importer: Importer | undefined;
  /** As of the last pass. */
  #listed: Omit<Listed, 'entries'> = { state: 'pending', message: '' };
  #plan: ImportPlan = { wanted: [], leftOut: [], missing: [] };

  constructor(registry: Registry, source: BridgeOf<'source'>) {
    this.#registry = registry;
    this.#source = source;
    this.#reader = new CandidateReader(registry, source.org, source.state);
    this.#guard = new RemovalGuard(source.status?.held);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { org, state } = this.#source;
    let hub: ClusterState | undefined;
    let passes: Repeating | undefined;
    let size = 0;
    for await (const { fleet, names } of followClusters(this.#registry, org, signal)) {
      signal.throwIfAborted();
      this.#fleet = fleet;
      if (state.cluster) hub = requireOrigin(fleet, state.cluster, hub);
      passes ??= this.#start(hub, signal);
      const removed = names.filter((name) => !fleet.has(name));
      this.#importer?.forget(removed);
      if (removed.length > 0) passes.hurry(GATHER_MS);
      else if (fleet.size !== size) passes.hurry(AFTER_IMPORT_MS);
      size = fleet.size;
    }
  }

  status(): SourceStatus {
    const { wanted, leftOut } = this.#plan;
    const attempts = wanted.flatMap((one) => {
      const problem = this.#importer?.problemOf(one);
      return problem ? { entry: one.entry, ...problem } : [];
    });
    const problems = [...leftOut, ...attempts]
      .map(({ entry, state, message }) => ({
        object: describe(entry.object),
        state,
        message: describe(message),
      }))
      .sort((one, other) => (one.object < other.object ? -1 : 1));
    const held = this.#listed.state === 'complete' ? this.#guard.held : [];
    return {
      ...this.#summarise(problems, held),
      imported: this.#countImported(),
      problems,
      ...(held.length > 0 && { held }),
    };
  }

  #summarise(problems: SourceProblem[], held: string[]): Summary {
    const { name } = this.#source.state;
    const failing = (reason: string, message: string): Summary => ({
      state: 'failing',
      reason,
      message,
    });
    if (this.#listed.state === 'pending') return { ...FIRST_LIST, reason: 'Listing' };
    if (this.#listed.state === 'failed')
      return failing('ListFailed', describe(this.#listed.message));
    if (held.length > 0) {
      return failing(
        'ConfirmationNeeded',
        `${held.length} of its ${this.#countImported()} clusters are no longer listed. ` +
          `To remove them, run: rollcall source confirm ${name} --count ${held.length}`,
      );
    }
    if (problems.some(({ state }) => state === 'failed'))
      return failing(
        'ImportFailed',
        `Some entries cannot be imported. See: rollcall source get ${name}`,
      );
    const { wanted, missing } = this.#plan;
    const isBusy = missing.length > 0 || wanted.some((one) => this.#importer?.isPending(one));
    return isBusy
      ? { state: 'waiting', reason: 'Importing', message: '' }
      : { state: 'ok', message: '' };
  }

  #countImported(): number {
    let count = 0;
    for (const { source } of this.#fleet.values())
      if (source === this.#source.state.name) count += 1;
    return count;
  }

  #start(hub: ClusterState | undefined, signal: AbortSignal): Repeating {
    const { org, state } = this.#source;
    const listing = listingFor(this.#registry, org, state, hub);
    const hurry = (): void => passes.hurry(AFTER_IMPORT_MS);
    const importer = (this.#importer = new Importer(this.#registry, this.#source, signal, hurry));
    const passes = repeat('follow source', IDLE_MS, this.#registry.log, async () => {
      let againAt = performance.now() + INCOMPLETE_MS;
      try {
        againAt = await this.#pass(listing, importer, signal);
      } finally {
        passes.hurry(Math.max(GATHER_MS, againAt - performance.now()));
      }
    });
    signal.addEventListener('abort', () => void passes.stop());
    listing.start(signal, () => passes.hurry(GATHER_MS));
    return passes;
  }

  /** Compares the whole list with the registry. Returns when time alone makes another pass due. */
  async #pass(listing: Listing, importer: Importer, signal: AbortSignal): Promise<number> {
    const { entries, ...listed } = listing.current();
    const listedAt = performance.now();
    const complete = listed.state === 'complete';
    const candidates = await this.#reader.read(entries);
    if (signal.aborted) return Infinity;
    const plan = planImport(candidates, {
      source: this.#source.state.name,
      fleet: this.#fleet,
      complete,
      holders: importer.holders,
    });
    [this.#listed, this.#plan] = [listed, plan];
    const retryAt = importer.follow(plan.wanted);
    if (!complete) return Math.min(retryAt, performance.now() + INCOMPLETE_MS);

    const replaced = plan.wanted.filter(
      (one) => importer.problemOf(one)?.message === AWAITS_REMOVAL,
    );
    const missing = [...plan.missing, ...replaced.map(({ name }) => name)].sort();
    const { remove, againAt } = this.#guard.review(missing, this.#countImported(), listedAt);
    if (remove.length > 0) {
      const removed = await dropImported(this.#registry, this.#source, remove);
      this.#guard.noteRemoved(removed.length, listedAt);
    }
    return Math.min(retryAt, againAt);
  }
}
