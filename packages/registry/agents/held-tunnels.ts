import { randomUUID } from 'node:crypto';
import { errorFromAgent } from '#kube';
import { type Logger, repeat, type Repeating } from '#runtime';
import { type AgentHello, Tunnel, type WebSocket } from '#tunnel';
import type { Db } from '../store/tables.ts';
import { MAX_TUNNELS_PER_CLUSTER, tooManyTunnels } from './admit.ts';
import { Lease } from './lease.ts';
import type { AgentCaller } from './tokens.ts';
import { deleteTunnels, insertTunnel, readTunnelNumbers } from './tunnel-rows.ts';

const REVIEW_MS = 2000;
const REVIEW_AFTER_CHANGE_MS = 200;
const MESSAGES_PER_SECOND = 20_000;

interface Held {
  uid: string;
  /** Undefined until its row is stored and its handshake is complete. */
  tunnel?: Tunnel;
}

/** The tunnels that end in this API replica, kept in step with their rows and their tokens. */
export class HeldTunnels {
  /** Names this run of this process. */
  readonly replica = randomUUID();
  readonly #db: Db;
  readonly #log: Logger;
  readonly #held = new Map<number, Held>();
  readonly #countByCluster = new Map<string, number>();
  #lastNumber = 0;
  #lease: Lease | undefined;
  #review: Repeating | undefined;
  #stopped = false;

  constructor(db: Db, log: Logger) {
    this.#db = db;
    this.#log = log;
  }

  get tunnels(): Tunnel[] {
    return [...this.#held.values()].flatMap(({ tunnel }) => tunnel ?? []);
  }

  /** Takes out this replica's lease. `url` is where other processes reach it. */
  async start(url: string): Promise<void> {
    this.#lease = new Lease(this.#db, this.replica, url);
    await this.#lease.start(this.#log);
    this.#review = repeat('review tunnels', REVIEW_MS, this.#log, () => this.#reconcile());
  }

  /** Closes soon the tunnels whose token has ended. */
  reviewSoon(): void {
    this.#review?.hurry(REVIEW_AFTER_CHANGE_MS);
  }

  /** Records a tunnel, and then has `upgrade` complete the handshake, or return nothing if it fails. */
  async add(
    { uid, name, generation }: AgentCaller,
    { version, identity }: AgentHello,
    upgrade: () => WebSocket | undefined,
  ): Promise<void> {
    this.#lease?.noteArrival(uid);
    // The count in the database misses handshakes that arrive together.
    if ((this.#countByCluster.get(uid) ?? 0) >= MAX_TUNNELS_PER_CLUSTER) throw tooManyTunnels(name);
    const number = ++this.#lastNumber;
    const held: Held = { uid };
    this.#held.set(number, held);
    this.#count(uid, 1);
    try {
      const row = { uid, generation, version, identified: identity !== undefined };
      await insertTunnel(this.#db, { replica: this.replica, number, ...row });
      const socket = upgrade();
      const options = { errorOf: errorFromAgent, messagesPerSecond: MESSAGES_PER_SECOND };
      held.tunnel = socket && new Tunnel(socket, options);
      if (this.#stopped) held.tunnel?.close(STOPPING);
    } finally {
      void Promise.resolve(held.tunnel?.closed).then(() => this.#release(number, uid));
    }
  }

  find(uid: string, number: number): Tunnel | undefined {
    const held = this.#held.get(number);
    return held?.uid === uid ? held.tunnel : undefined;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    for (const tunnel of this.tunnels) tunnel.close(STOPPING);
    await Promise.all([this.#review?.stop(), this.#lease?.end()]);
  }

  #count(uid: string, change: 1 | -1): void {
    const count = (this.#countByCluster.get(uid) ?? 0) + change;
    if (count > 0) this.#countByCluster.set(uid, count);
    else this.#countByCluster.delete(uid);
  }

  #release(number: number, uid: string): void {
    this.#held.delete(number);
    this.#count(uid, -1);
    this.reviewSoon();
  }

  /** Closes each tunnel that has lost its row or its token, and deletes each row with no tunnel. */
  async #reconcile(): Promise<void> {
    if (this.#lastNumber === 0) return;
    // Only tunnels from before the query are judged by it.
    const open = [...this.#held].filter(([, { tunnel }]) => tunnel);
    const { all, revoked } = await readTunnelNumbers(this.#db, this.replica);
    if (this.#stopped) return;
    const recorded = new Set(all);
    for (const number of revoked)
      this.#held.get(number)?.tunnel?.close('The token has ended, or the cluster was removed');
    for (const [number, { tunnel }] of open)
      if (!recorded.has(number)) tunnel?.close('Rollcall asks the agent to connect again');
    const closed = all.filter((number) => !this.#held.has(number));
    if (closed.length > 0) await deleteTunnels(this.#db, this.replica, closed);
  }
}

const STOPPING = 'This replica of Rollcall is stopping';
