import { performance } from 'node:perf_hooks';
import { type Logger, repeat, type Repeating } from '#runtime';
import type { Db } from '../store/tables.ts';
import { DROPPED_MS, endLease, forgetEndedReplicas, LEASE_MS, renewLease } from './tunnel-rows.ts';

const RENEW_MS = 2000;
const SATURATED = 0.9;
/** Agents of this many clusters between two renewals show that more may be waiting to connect. */
const QUEUE = 4;

/** What a replica has seen since it last renewed its lease. */
export interface LeasePeriod {
  ms: number;
  /** The share of that time in which its event loop was busy. */
  utilization: number;
  clustersArrived: number;
}

/** Whether agents may have been kept out: the lease had expired, or they queued at a full process. */
export const wasImpaired = ({ ms, utilization, clustersArrived }: LeasePeriod): boolean =>
  ms > LEASE_MS || (utilization > SATURATED && clustersArrived >= QUEUE);

/** Tells other processes that a replica takes agents, where it is, and when it could not. */
export class Lease {
  readonly #db: Db;
  readonly #replica: string;
  readonly #url: string;
  readonly #arrived = new Set<string>();
  #renewed = Date.now();
  #usage = performance.eventLoopUtilization();
  #soundSince = Date.now();
  #timer: Repeating | undefined;

  constructor(db: Db, replica: string, url: string) {
    this.#db = db;
    this.#replica = replica;
    this.#url = url;
  }

  async start(log: Logger): Promise<void> {
    await this.#renew();
    this.#timer = repeat('renew agent lease', RENEW_MS, log, () => this.#renew(), {
      immediately: false,
    });
  }

  noteArrival(uid: string): void {
    this.#arrived.add(uid);
  }

  async end(): Promise<void> {
    await this.#timer?.stop();
    await endLease(this.#db, this.#replica);
  }

  async #renew(): Promise<void> {
    const now = Date.now();
    const impaired = wasImpaired({
      ms: now - this.#renewed,
      utilization: performance.eventLoopUtilization(this.#usage).utilization,
      clustersArrived: this.#arrived.size,
    });
    this.#usage = performance.eventLoopUtilization();
    this.#arrived.clear();
    await renewLease(this.#db, this.#replica, this.#url, impaired);
    if (now - this.#renewed > LEASE_MS) this.#soundSince = now;
    this.#renewed = now;
    if (now - this.#soundSince > DROPPED_MS) await forgetEndedReplicas(this.#db);
  }
}
