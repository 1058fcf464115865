import { Mutex } from 'async-mutex';
import pMap from 'p-map';
import { readPositions, readSubjects } from '#events';
import type { AddressPolicy } from '#outbound';
import { policyFor } from '#registry/access';
import { loadTargets, type Target, type TargetQuery, type Task } from '#registry/health';
import { SHARD_COUNT } from '#runtime';
import { ClusterProber } from './cluster-prober.ts';
import type { ProberParts } from './parts.ts';

const ORGS_AT_ONCE = 4;

interface OrgProbers {
  position: number;
  policy: AddressPolicy;
  probers: Map<string, ClusterProber>;
}

/** Says which clusters a roster holds. */
export interface RosterSource {
  query(): TargetQuery;
  adapt?(target: Target): Target;
  /** Called for each cluster that was read, with what the roster had of it before. */
  onLoad?(prober: ClusterProber, before: Target | undefined): void;
}

/** The clusters that this prober calls, kept in step with the logs. */
export class Roster {
  /** How many clusters each shard has, by interval. */
  readonly sizes = new Map<number, number[]>();
  /** Called when a shard has got its first cluster of an interval. */
  onNewWork: () => void = () => {};
  readonly #parts: ProberParts;
  readonly #source: RosterSource;
  readonly #shards = Array.from({ length: SHARD_COUNT }, () => new Set<ClusterProber>());
  readonly #orgs = new Map<string, OrgProbers>();
  /** The orgs whose last changes could not be read. One may have withdrawn a cluster or a range. */
  readonly #outdated = new Set<string>();
  /** The names of the clusters to read again though no event says so, by org. */
  readonly #unsure = new Map<string, Set<string>>();
  readonly #turn = new Mutex();
  #closed = false;

  constructor(parts: ProberParts, source: RosterSource) {
    this.#parts = parts;
    this.#source = source;
  }

  /** The clusters to probe. Those of an outdated org are left out until it has caught up. */
  inShards(shards: Iterable<number> = this.#shards.keys()): ClusterProber[] {
    const probers = [...shards].flatMap((shard) => [...(this.#shards[shard] ?? [])]);
    if (this.#outdated.size === 0) return probers;
    return probers.filter(({ target }) => !this.#outdated.has(target.org));
  }

  named({ org, name }: Pick<Target, 'org' | 'name'>): ClusterProber | undefined {
    return this.#orgs.get(org)?.probers.get(name);
  }

  /** A cluster's prober, if it has the cluster's present credential. */
  proberOf({ org, name, uid, credential }: Task['cluster']): ClusterProber | undefined {
    if (this.#outdated.has(org)) return undefined;
    const prober = this.named({ org, name });
    const current =
      prober?.target.uid === uid && prober.target.generation === credential.generation;
    return current ? prober : undefined;
  }

  /** Has the next refresh read these clusters again. */
  reload(clusters: Pick<Target, 'org' | 'name'>[]): void {
    for (const { org, name } of clusters)
      this.#unsure.set(org, (this.#unsure.get(org) ?? new Set<string>()).add(name));
  }

  /** Has the next refresh read all clusters again. */
  reloadAll(): void {
    for (const known of this.#orgs.values()) known.position = Infinity;
  }

  /** Once it resolves, the roster holds every change that was committed before the call. */
  refresh(): Promise<void> {
    return this.#turn.runExclusive(async () => {
      if (this.#closed) return;
      const moved = [...(await readPositions(this.#parts.registry.db))].filter(
        ([org, position]) =>
          this.#orgs.get(org)?.position !== position ||
          this.#outdated.has(org) ||
          this.#unsure.has(org),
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

  #count({ intervalMs, shard }: Target, change: 1 | -1): void {
    const sizes = this.sizes.get(intervalMs) ?? Array<number>(SHARD_COUNT).fill(0);
    if (sizes[shard] === 0) this.onNewWork();
    sizes[shard] = (sizes[shard] ?? 0) + change;
    if (sizes.some(Boolean)) this.sizes.set(intervalMs, sizes);
    else this.sizes.delete(intervalMs);
  }

  async #tryCatchUp(org: string, position: number): Promise<void> {
    const unsure = [...(this.#unsure.get(org) ?? [])];
    this.#unsure.delete(org);
    try {
      await this.#catchUp(org, position, unsure);
      this.#outdated.delete(org);
    } catch (error) {
      this.reload(unsure.map((name) => ({ org, name })));
      this.#outdated.add(org);
      this.#parts.registry.reportError('refresh roster', error);
    }
  }

  async #catchUp(org: string, position: number, unsure: string[]): Promise<void> {
    const { registry } = this.#parts;
    const known = this.#orgs.get(org);
    const probers = known?.probers ?? new Map<string, ClusterProber>();
    const policy = await policyFor(registry, org);
    // A log that went backwards was restored from a backup, so nothing known of it holds.
    const continues =
      known &&
      known.position <= position &&
      String(known.policy.allowedCidrs) === String(policy.allowedCidrs);
    const names = continues
      ? [...unsure, ...(await readSubjects(registry.db, org, known.position))]
      : undefined;
    const targets = await loadTargets(registry, org, { ...this.#source.query(), names });

    const uids = new Set(targets.map((target) => target.uid));
    for (const name of names ?? [...probers.keys()]) {
      const prober = probers.get(name);
      if (!prober || uids.has(prober.target.uid)) continue;
      prober.close();
      probers.delete(name);
      this.#shards[prober.target.shard]?.delete(prober);
      this.#count(prober.target, -1);
    }
    for (const loaded of targets) {
      const target = this.#source.adapt?.(loaded) ?? loaded;
      const before = probers.get(target.name)?.target;
      const prober = probers.get(target.name) ?? new ClusterProber(this.#parts, target, policy);
      prober.update(target, policy);
      probers.set(target.name, prober);
      this.#shards[target.shard]?.add(prober);
      this.#count(target, 1);
      if (before) this.#count(before, -1);
      this.#source.onLoad?.(prober, before);
    }
    this.#orgs.set(org, { position, policy, probers });
  }
}
