import { Mutex } from 'async-mutex';
import pMap from 'p-map';
import { readPositions, readSubjects } from '#events';
import type { AddressPolicy } from '#outbound';
import { policyFor } from '#registry/access';
import { type Task, loadTargets } from '#registry/health';
import { ClusterProber, type ProberParts } from './cluster-prober.ts';

const ORGS_AT_ONCE = 4;

interface OrgProbers {
  position: number;
  policy: AddressPolicy;
  probers: Map<string, ClusterProber>;
}

/** The clusters in this prober's shards, kept in step with the logs. */
export class Roster {
  readonly #parts: ProberParts;
  readonly #shards: Map<number, Set<ClusterProber>>;
  readonly #orgs = new Map<string, OrgProbers>();
  /** The orgs whose last changes could not be read. One may have withdrawn a cluster or a range. */
  readonly #outdated = new Set<string>();
  readonly #turn = new Mutex();
  #closed = false;

  constructor(parts: ProberParts, shards: number[]) {
    this.#parts = parts;
    this.#shards = new Map(shards.map((shard) => [shard, new Set()]));
  }

  /** The clusters to probe. Those of an outdated org are left out until it has caught up. */
  inShards(shards: Iterable<number> = this.#shards.keys()): ClusterProber[] {
    const probers = [...shards].flatMap((shard) => [...(this.#shards.get(shard) ?? [])]);
    if (this.#outdated.size === 0) return probers;
    return probers.filter(({ target }) => !this.#outdated.has(target.org));
  }

  /** A cluster's prober, if it has the cluster's present credential. */
  proberOf({ org, name, uid, credential }: Task['cluster']): ClusterProber | undefined {
    if (this.#outdated.has(org)) return undefined;
    const prober = this.#orgs.get(org)?.probers.get(name);
    const current =
      prober?.target.uid === uid && prober.target.generation === credential.generation;
    return current ? prober : undefined;
  }

  /** Once it resolves, the roster holds every change that was committed before the call. */
  refresh(): Promise<void> {
    return this.#turn.runExclusive(async () => {
      if (this.#closed) return;
      const moved = [...(await readPositions(this.#parts.registry.db))].filter(
        ([org, position]) => this.#orgs.get(org)?.position !== position || this.#outdated.has(org),
      );
      await pMap(moved, (head) => this.#tryCatchUp(...head), { concurrency: ORGS_AT_ONCE });
    });
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#turn.runExclusive(() => {
      for (const probers of this.#shards.values()) probers.forEach((prober) => prober.close());
    });
  }

  async #tryCatchUp(org: string, position: number): Promise<void> {
    try {
      await this.#catchUp(org, position);
      this.#outdated.delete(org);
    } catch (error) {
      this.#outdated.add(org);
      this.#parts.registry.reportError('refresh roster', error);
    }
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
    const names = continues ? await readSubjects(registry.db, org, known.position) : undefined;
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
