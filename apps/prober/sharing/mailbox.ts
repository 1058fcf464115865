import type { Target } from '#registry/health';
import { JobQueue, type Logger, onDemand, type QueueBackend, type Repeating } from '#runtime';

const GATHER_MS = 20;

export type ClusterName = Pick<Target, 'id' | 'org' | 'name'>;

/** What one prober tells another. Clusters are named by id, except in a request. */
export interface Message {
  kind: 'message';
  from: string;
  /** Probers or placements have changed. */
  changed: boolean;
  /** Requests for a second opinion. */
  asks: ClusterName[];
  /** Requests that no longer matter. */
  withdrawn: number[];
  /** The answers: `trying`, repeated on a congested path, then `reached` or `failed`. `failed` may follow `reached`. */
  trying: number[];
  reached: number[];
  failed: number[];
}

export const queueNameOf = (prober: string): string => `probes-${prober}`;

/** Sends messages through the other probers' queues. One that is lost costs only time. */
export class Mailbox {
  readonly #from: string;
  readonly #backend: QueueBackend;
  readonly #log: Logger;
  readonly #queues = new Map<string, JobQueue<Message>>();
  readonly #drafts = new Map<string, Message>();
  readonly #sender: Repeating;

  constructor(from: string, backend: QueueBackend, log: Logger) {
    this.#from = from;
    this.#backend = backend;
    this.#log = log;
    this.#sender = onDemand('write to other probers', log, () => this.#send());
  }

  /** The message that is about to go to a prober. Add to it at once. */
  to(prober: string): Message {
    let draft = this.#drafts.get(prober);
    if (!draft) {
      const lists = { asks: [], withdrawn: [], trying: [], reached: [], failed: [] };
      draft = { kind: 'message', from: this.#from, changed: false, ...lists };
      this.#drafts.set(prober, draft);
      this.#sender.hurry(GATHER_MS);
    }
    return draft;
  }

  /** Closes the queues of all probers but these. */
  async keepOnly(probers: string[]): Promise<void> {
    for (const [prober, queue] of this.#queues) {
      if (probers.includes(prober)) continue;
      this.#queues.delete(prober);
      await queue.close();
    }
  }

  async stop(): Promise<void> {
    await this.#sender.stop();
    await this.#send().finally(() => this.keepOnly([]));
  }

  #queueOf(prober: string): JobQueue<Message> {
    const queue =
      this.#queues.get(prober) ?? new JobQueue(queueNameOf(prober), this.#backend, this.#log);
    this.#queues.set(prober, queue);
    return queue;
  }

  async #send(): Promise<void> {
    const drafts = [...this.#drafts];
    this.#drafts.clear();
    await Promise.all(drafts.map(([prober, message]) => this.#queueOf(prober).send(message)));
  }
}
