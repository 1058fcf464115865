import { dependsOnProber, type Target } from '#registry/health';
import type { ProbedRound } from '../parts.ts';
import type { Lease } from './lease.ts';
import type { ClusterName, Mailbox, Message } from './mailbox.ts';
import { badPathIn, type Mover } from './mover.ts';
import { LONGEST_WAIT_MS } from './second-opinions.ts';

/** A visit outlasts the wait of the prober that asked, which may yet move the cluster here. */
const LONGEST_VISIT_MS = LONGEST_WAIT_MS + 10_000;

interface Visit {
  cluster: ClusterName;
  askedBy: string;
  until: number;
  reached: boolean;
}

/**
 * Acts on the rounds of clusters that another prober owns. This one calls such a cluster to give a
 * second opinion (a visit), to take it over, or to learn that a bad path is good again.
 */
export class Standby {
  readonly #lease: Lease;
  readonly #mailbox: Mailbox;
  readonly #mover: Mover;
  readonly #reload: (clusters: ClusterName[]) => void;
  readonly #visits = new Map<number, Visit>();

  /** `reload` has the roster look again at whether it needs some clusters. */
  constructor(
    lease: Lease,
    mailbox: Mailbox,
    mover: Mover,
    reload: (clusters: ClusterName[]) => void,
  ) {
    this.#lease = lease;
    this.#mailbox = mailbox;
    this.#mover = mover;
    this.#reload = reload;
  }

  get visitedIds(): number[] {
    return [...this.#visits.keys()];
  }

  owesAnswer(id: number): boolean {
    return this.#visits.get(id)?.reached === false;
  }

  /** Over a bad path the cluster counts as down, so that its dials wait behind all others. */
  asSeenFromHere(target: Target): Target {
    const { badPath } = target;
    return badPath?.prober === this.#lease.id ? { ...target, reason: badPath.reason } : target;
  }

  /** Takes another prober's requests. */
  hear({ from, asks, withdrawn }: Message): void {
    this.endVisits(withdrawn);
    const until = performance.now() + LONGEST_VISIT_MS;
    for (const cluster of asks) {
      this.#visits.set(cluster.id, { cluster, askedBy: from, until, reached: false });
      this.#mailbox.to(from).trying.push(cluster.id);
    }
    this.#reload(asks);
  }

  /** Acts on a round, and calls `record` if that makes the cluster this prober's own. */
  note(round: ProbedRound, record: () => void): void {
    const { target, reason, previousReason, streak } = round;
    const { id } = this.#lease;
    const healthy = reason === 'Healthy';
    this.#answer(target.id, healthy);
    if (target.successor === id) {
      const takeOver = { prober: id, successor: null };
      if (healthy) this.#mover.move(target, takeOver, record);
      // This failure has had no second opinion. It is repeated when the cluster is this prober's own.
      else if (target.reason !== 'Healthy') this.#mover.move(target, takeOver);
      else if (dependsOnProber(reason) && streak >= target.failureThreshold) {
        const badPath = badPathIn(round, this.#lease);
        this.#mover.move(target, { successor: null, badPath, ifHealthyAfter: round.streakSince });
      }
    } else if (target.badPath?.prober === id && healthy && previousReason === 'Healthy') {
      this.#mover.move(target, { prober: id, successor: null, badPath: null }, record);
    }
  }

  /** An owner that has few of the clusters behind a narrow path cannot tell it from an outage. */
  askForTime(isCongested: (cluster: ClusterName) => boolean | undefined): void {
    for (const [id, { cluster, askedBy, reached }] of this.#visits)
      if (!reached && isCongested(cluster)) this.#mailbox.to(askedBy).trying.push(id);
  }

  endVisits(ids: number[]): void {
    this.#reload(ids.flatMap((id) => this.#visits.get(id)?.cluster ?? []));
    for (const id of ids) this.#visits.delete(id);
  }

  /** Ends the visits that nobody has withdrawn, as when the prober that asked has died. */
  endOldVisits(): void {
    const now = performance.now();
    this.endVisits([...this.#visits].flatMap(([id, { until }]) => (until < now ? id : [])));
  }

  #answer(id: number, healthy: boolean): void {
    const visit = this.#visits.get(id);
    if (!visit || (healthy && visit.reached)) return;
    visit.reached = healthy;
    this.#mailbox.to(visit.askedBy)[healthy ? 'reached' : 'failed'].push(id);
    if (!healthy) this.endVisits([id]);
  }
}
