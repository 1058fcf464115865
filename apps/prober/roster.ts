import { Mutex } from 'async-mutex';
import { readPositions } from '#events';
import type { ClusterLink } from '#kube';
import type { AddressPolicy } from '#outbound';
import { policyFor } from '#registry/access';
import { namesTouched } from '#registry/clusters';
import { type Chore, loadTargets } from '#registry/health';
import { ClusterProber, type ProberParts } from './cluster-prober.ts';

interface OrgRoll {
  position: number;
  policy: AddressPolicy;
  probers: Map<string, ClusterProber>;
}

/** The clusters in this prober's shards, kept in step with the logs. */
export class Roster {
  readonly #parts: ProberParts;
  readonly #shards: Map<number, Set<ClusterProber>>;
  readonly #orgs = new Map<string, OrgRoll>();
  readonly #turn = new Mutex();
  #closed = false;

  constructor(parts: ProberParts, shards: number[]) {
    this.#parts = parts;
    this.#shards = new Map(shards.map((shard) => [shard, new Set()]));
  }

  inShards(shards: Iterable<number> = this.#shards.keys()): ClusterProber[] {
    return [...shards].flatMap((shard) => [...(this.#shards.get(shard) ?? [])]);
  }

  /** The kept link to a cluster, if it is quick and carries the cluster's present credential. */
  linkOf({ org, name, uid, credential }: Chore['cluster']): ClusterLink | undefined {
    const prober = this.#orgs.get(org)?.probers.get(name);
    const current =
      prober?.target.uid === uid && prober.target.generation === credential.generation;
    return current ? prober.quickLink : undefined;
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
    return this.#turn.runExclusive(() => this.inShards().forEach((prober) => prober.close()));
  }

  async #catchUp(org: string, position: number): Promise<void> {
    const { registry } = this.#parts;
    const known = this.#orgs.get(org);
    const probers = known?.probers ?? new Map<string, ClusterProber>();
    const policy = await policyFor(registry, org);
    // A log that went backwards was restored from a backup, so nothing known of it holds.
    const continues =
      known &&
      known.position < position &&
      String(known.policy.allowedCidrs) === String(policy.allowedCidrs);
    const names = continues ? await namesTouched(registry.db, org, known.position) : undefined;
    const targets = await loadTargets(registry, org, [...this.#shards.keys()], names);

    const uids = new Set(targets.map((target) => target.uid));
    for (const name of names ?? [...probers.keys()]) {
      const prober = probers.get(name);
      if (!prober || uids.has(prober.target.uid)) continue;
      prober.close();
      probers.delete(name);
      this.#shards.get(prober.target.shard)?.delete(prober);
    }
    for (const target of targets) {
      const prober = probers.get(target.name) ?? new ClusterProber(this.#parts, target, policy);
      prober.update(target, policy);
      probers.set(target.name, prober);
      this.#shards.get(target.shard)?.add(prober);
    }
    this.#orgs.set(org, { position, policy, probers });
  }
}
