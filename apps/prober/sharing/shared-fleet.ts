import { setTimeout as sleep } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import { Gauge } from 'prom-client';
import type { Registry } from '#registry';
import { movedSince, type Share, statusOf, type Target } from '#registry/health';
import { JobQueue, type Metrics, onDemand, type QueueBackend, type Repeating } from '#runtime';
import type { Assignment } from '../assignment.ts';
import type { ClusterProber } from '../cluster-prober.ts';
import type { ProberParts, RoundSink } from '../parts.ts';
import { Results } from '../results.ts';
import { Roster } from '../roster.ts';
import { type ProberJob, shardsOf } from '../schedules.ts';
import { startRounds } from '../start-rounds.ts';
import { Balancer } from './balancer.ts';
import { Lease } from './lease.ts';
import { type ClusterName, Mailbox, type Message, queueNameOf } from './mailbox.ts';
import { Mover } from './mover.ts';
import { SecondOpinions } from './second-opinions.ts';
import { Standby } from './standby.ts';

const RELOAD_MS = 10;
const PLACE_NEW_MS = 50;
const DRAIN_POLL_MS = 100;
const LONGEST_DRAIN_MS = 120_000;

/** The assignment of a prober that shares the fleet with all others that have no partitions. */
export class SharedFleet implements Assignment {
  readonly share: Share;
  readonly roster: Roster;
  readonly queues: Assignment['queues'];
  readonly #registry: Registry;
  readonly #lease: Lease;
  readonly #reconnections: ProberParts['reconnections'];
  readonly #results: Results;
  readonly #mailbox: Mailbox;
  readonly #mover: Mover;
  readonly #opinions: SecondOpinions;
  readonly #standby: Standby;
  readonly #balancer: Balancer;
  readonly #reloader: Repeating;
  readonly #following = new Mutex();
  /** Clusters that have just come here, and should not wait for their slot. */
  readonly #arrivals: ClusterProber[] = [];
  /** Of the placements that the roster has. */
  #revision: number | undefined;

  constructor(parts: Omit<ProberParts, 'results'>, backend: QueueBackend, metrics: Metrics) {
    const { registry } = parts;
    const { log } = registry;
    const lease = new Lease(registry);
    const announce = (): Promise<void> => this.#announce();
    this.share = { prober: lease.id };
    this.#registry = registry;
    this.#lease = lease;
    this.#reconnections = parts.reconnections;
    this.#results = new Results(registry, metrics, this.share, (time) => lease.heldSince(time));
    this.#mailbox = new Mailbox(lease.id, backend, log);
    this.#mover = new Mover(registry, announce);
    this.#opinions = new SecondOpinions(registry, lease, this.#mailbox, this.#mover, metrics);
    this.#standby = new Standby(lease, this.#mailbox, this.#mover, (some) => this.#reload(some));
    this.#balancer = new Balancer(registry, lease, backend, announce);
    this.#reloader = onDemand('follow placements', log, () => this.#startArrivals());
    this.roster = new Roster(
      { ...parts, results: this.#sink() },
      {
        query: () => ({ share: this.share, alsoIds: this.#standby.visitedIds }),
        adapt: (target) => this.#standby.asSeenFromHere(target),
        onLoad: (prober, before) => this.#noteArrival(prober, before),
      },
    );
    this.queues = [
      {
        label: 'probes',
        queue: new JobQueue<ProberJob>(queueNameOf(lease.id), backend, log),
        shards: shardsOf(0, 1),
        // A prober that gets no jobs does no rounds. So it is a job that renews the lease.
        schedules: [{ id: 'lease', every: lease.renewEveryMs, offset: 1, data: { kind: 'lease' } }],
      },
    ];
    registry.tail.onMove(() => this.#balancer.lookForNewClusters(PLACE_NEW_MS));
    const countBadPaths = (): number =>
      this.roster.inShards().filter(({ target }) => target.badPath?.prober === lease.id).length;
    new Gauge({
      name: 'rollcall_prober_bad_paths',
      help: 'Clusters that this prober fails to reach, and another probes meanwhile.',
      labelNames: ['location'],
      registers: [metrics],
      collect() {
        this.set({ location: lease.location }, countBadPaths());
      },
    });
  }

  owns({ prober }: Target): boolean {
    return prober === this.#lease.id;
  }

  holdsBack({ id }: Target): boolean {
    return this.#opinions.holdsBack(id);
  }

  heldSince(time: number): boolean {
    return this.#lease.heldSince(time);
  }

  async beforeJob(job: ProberJob): Promise<void> {
    if (job.kind === 'message') this.#hear(job);
    if (job.kind === 'lease') this.#standby.askForTime((one) => this.roster.named(one)?.congested);
    const changed = job.kind === 'message' && job.changed;
    if (job.kind === 'lease' || changed || !this.#lease.holds) await this.#renew();
  }

  /** Goes on probing until the others have taken every cluster, or have stopped taking any. */
  async drain(): Promise<void> {
    const lease = this.#lease;
    lease.leaving = true;
    const started = performance.now();
    let progress = { left: Infinity, at: started };
    if (lease.staying.length > 0)
      lease.renew().then(
        () => this.#tellPeers(),
        () => undefined,
      );
    while (lease.holds && lease.staying.length > 0) {
      const now = performance.now();
      const left = this.roster.inShards().filter(({ target }) => this.owns(target)).length;
      if (left < progress.left) progress = { left, at: now };
      if (left === 0 || now > Math.min(progress.at + lease.lengthMs, started + LONGEST_DRAIN_MS))
        return;
      await sleep(DRAIN_POLL_MS);
    }
  }

  async stop(): Promise<void> {
    const tasks = [this.#balancer, this.#mover, this.#reloader, this.#opinions];
    await Promise.all([this.roster.close(), ...tasks.map((task) => task.stop())]);
    await this.#results.stop();
    await this.#lease.release();
    this.#tellPeers();
    await this.#mailbox.stop();
  }

  #sink(): RoundSink {
    const results = this.#results;
    return {
      add: (round) => {
        const record = (): void => results.add(round);
        if (this.owns(round.target)) this.#opinions.screen(round, record);
        else this.#standby.note(round, record);
      },
      discard: (outcome, cause) => results.discard(outcome, cause),
      doubt: (target) => void (this.owns(target) && this.#opinions.ask(target)),
    };
  }

  #hear(message: Message): void {
    this.#opinions.hear(message);
    this.#standby.hear(message);
  }

  /** Only a job may call it: a lease must show that rounds can start. */
  async #renew(): Promise<void> {
    const joins = !this.#lease.holds;
    const revision = await this.#lease.renew();
    if (joins) this.#tellPeers();
    await this.#catchUp(revision);
  }

  /** Resolves once the roster has the placements of a revision. */
  async #catchUp(revision: number): Promise<void> {
    const lease = this.#lease;
    this.#reconnections.probers = 1 + lease.staying.length;
    this.#balancer.notice(revision);
    this.#standby.endOldVisits();
    await this.#mailbox.keepOnly(lease.peers.map(({ id }) => id));
    await this.#following.runExclusive(() => this.#follow(revision));
  }

  async #follow(revision: number): Promise<void> {
    const known = (this.#revision ??= revision);
    if (revision === known) return;
    // Placements that went backwards were restored from a backup, or lost in a failover.
    if (revision < known) this.roster.reloadAll();
    else this.roster.reload(await movedSince(this.#registry.db, known));
    this.#revision = revision;
    await this.roster.refresh();
  }

  #tellPeers(): void {
    for (const { id, live } of this.#lease.peers) if (live) this.#mailbox.to(id).changed = true;
  }

  /** Tells every prober, this one too, that probers or placements have changed. */
  async #announce(): Promise<void> {
    this.#tellPeers();
    await this.#catchUp(await this.#lease.look());
  }

  #reload(clusters: ClusterName[]): void {
    if (clusters.length === 0) return;
    this.roster.reload(clusters);
    this.#reloader.hurry(RELOAD_MS);
  }

  /** Starts a round soon if the cluster is new to this prober, newly its own, or asked about. */
  #noteArrival(prober: ClusterProber, before: Target | undefined): void {
    const { target } = prober;
    const isOwn = this.owns(target);
    if (isOwn) this.#standby.endVisits([target.id]);
    if (this.#standby.owesAnswer(target.id)) {
      const isDown =
        statusOf(target.reason) === 'False' && target.badPath?.prober !== this.#lease.id;
      return prober.startAwaitedRound(!isDown);
    }
    if (isOwn ? target.isNew || (before && this.owns(before)) : before) return;
    this.#arrivals.push(prober);
    this.#reloader.hurry();
  }

  async #startArrivals(): Promise<void> {
    await this.roster.refresh();
    const arrivals = this.#arrivals.splice(0);
    if (this.#lease.holds) await startRounds(arrivals, this.#registry.clock);
  }
}
