import { Mutex } from 'async-mutex';
import { readPositions } from '#events';
import type { ClusterLink } from '#kube';
import type { AddressPolicy } from '#outbound';
import { policyFor } from '#registry/access';
import { namesTouched } from '#registry/clusters';
import { type Chore, loadTargets } from '#registry/health';
import { Caller, type CallerParts } from './caller.ts';

interface OrgRoll {
  position: number;
  policy: AddressPolicy;
  callers: Map<string, Caller>;
}

/** The clusters in this prober's shards, kept in step with the logs. */
export class Roster {
  readonly #parts: CallerParts;
  readonly #shards: Map<number, Set<Caller>>;
  readonly #orgs = new Map<string, OrgRoll>();
  readonly #turn = new Mutex();
  #closed = false;

  constructor(parts: CallerParts, shards: number[]) {
    this.#parts = parts;
    this.#shards = new Map(shards.map((shard) => [shard, new Set()]));
  }

  inShards(shards: Iterable<number> = this.#shards.keys()): Caller[] {
    return [...shards].flatMap((shard) => [...(this.#shards.get(shard) ?? [])]);
  }

  /** The connected link to a cluster, if it carries the cluster's present credential. */
  linkOf({ org, name, uid, credential }: Chore['cluster']): ClusterLink | undefined {
    const caller = this.#orgs.get(org)?.callers.get(name);
    const current =
      caller?.target.uid === uid && caller.target.generation === credential.generation;
    return current ? caller.warmLink : undefined;
  }

  /** Once it resolves, the roster holds every change that was committed before the call. */
  refresh(): Promise<void> {
    return this.#turn.runExclusive(async () => {
      if (this.#closed) return;
      for (const [org, position] of await readPositions(this.#parts.registry.db)) {
        if (this.#orgs.get(org)?.position !== position) await this.#catchUp(org, position);
      }
    });
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#turn.runExclusive(() => this.inShards().forEach((caller) => caller.close()));
  }

  async #catchUp(org: string, position: number): Promise<void> {
    const { registry } = this.#parts;
    const known = this.#orgs.get(org);
    const callers = known?.callers ?? new Map<string, Caller>();
    const policy = await policyFor(registry, org);
    // A log that went backwards was restored from a backup, so nothing known of it holds.
    const continues =
      known &&
      known.position < position &&
      String(known.policy.allowedCidrs) === String(policy.allowedCidrs);
    const names = continues ? await namesTouched(registry.db, org, known.position) : undefined;
    const targets = await loadTargets(registry, org, [...this.#shards.keys()], names);

    const uids = new Set(targets.map((target) => target.uid));
    for (const name of names ?? [...callers.keys()]) {
      const caller = callers.get(name);
      if (!caller || uids.has(caller.target.uid)) continue;
      caller.close();
      callers.delete(name);
      this.#shards.get(caller.target.shard)?.delete(caller);
    }
    for (const target of targets) {
      const caller = callers.get(target.name) ?? new Caller(this.#parts, target, policy);
      caller.update(target, policy);
      callers.set(target.name, caller);
      this.#shards.get(target.shard)?.add(caller);
    }
    this.#orgs.set(org, { position, policy, callers });
  }
}
