import { EventEmitter } from 'node:events';
import type { ConditionState } from '#contract';
import { groupBy } from '../collections.ts';
import type { ClusterState } from './cluster-state.ts';

/** A condition that has gone stale, with `lastTransitionTime` as its last observation. */
export interface StaleCondition {
  org: string;
  uid: string;
  condition: ConditionState;
}

function replace(logged: ConditionState, stale: ConditionState): ConditionState {
  const moves =
    logged.status !== stale.status && stale.lastTransitionTime > logged.lastTransitionTime;
  return moves ? stale : { ...stale, lastTransitionTime: logged.lastTransitionTime };
}

/**
 * The stale conditions that the log does not have, because the database takes no writes. The sweep
 * keeps them here, and reads show them in place of the logged ones. Normally there are none.
 */
export class UnrecordedConditions {
  readonly #changes = new EventEmitter().setMaxListeners(0);
  readonly #changedAt = new Map<string, number>();
  #byOrg = new Map<string, StaleCondition[]>();
  #byUid = new Map<string, StaleCondition[]>();

  set(stale: StaleCondition[]): void {
    const before = this.#byOrg;
    this.#byOrg = groupBy(stale, ({ org }) => org);
    this.#byUid = groupBy(stale, ({ uid }) => uid);
    for (const org of new Set([...before.keys(), ...this.#byOrg.keys()])) {
      if (before.get(org)?.length === this.count(org)) continue;
      this.#changedAt.set(org, performance.now());
      this.#changes.emit(`change:${org}`);
    }
  }

  /** The uids of the clusters that have one. */
  get uids(): string[] {
    return [...this.#byUid.keys()];
  }

  count(org: string): number {
    return this.#byOrg.get(org)?.length ?? 0;
  }

  /** Whether the org's count has changed in the last `ms`. */
  changedWithin(org: string, ms: number): boolean {
    return performance.now() - (this.#changedAt.get(org) ?? -Infinity) < ms;
  }

  /** Calls back when the org's count changes, until the returned function is called. */
  onChange(org: string, listener: () => void): () => void {
    this.#changes.on(`change:${org}`, listener);
    return () => this.#changes.off(`change:${org}`, listener);
  }

  /** The cluster as a read must show it. */
  apply(state: ClusterState): ClusterState {
    const stale = this.#byUid.get(state.uid);
    if (!stale) return state;
    const conditions = state.conditions.map((logged) => {
      const found = stale.find(({ condition }) => condition.type === logged.type);
      return found ? replace(logged, found.condition) : logged;
    });
    return { ...state, conditions };
  }
}

export interface WithUnrecorded {
  readonly unrecorded: UnrecordedConditions;
}
