import { sql } from 'kysely';
import { chainHash } from './chain.ts';
import { type Head, lockHead } from './heads.ts';
import { type Executor, jsonTexts, LOG_CHANNEL } from './schema.ts';

/** An event before it has a place in the log. Any further members are stored with it. */
export interface Draft {
  type: string;
  data: object;
}

/** Who appends, and to which org's log. */
export interface Author {
  org: string;
  actor: string;
  /** A readable name for the actor. */
  actorName?: string;
}

export type Recorded<D extends Draft> = D &
  Author & {
    position: number;
    time: string;
    version: number;
    hash: string;
  };

/** What the log needs to know of a domain. */
export interface Domain<Tx, D extends Draft> {
  /**
   * Says how to index an event. `subject` is what it is about. An event with a `topic` supersedes
   * the subject's earlier events of that topic, so past state can be read without them.
   */
  describe(draft: D): { version: number; subject?: string; topic?: string };
  /** Updates the read models, inside the append's transaction. */
  project(tx: Tx, events: Recorded<D>[]): Promise<void>;
}

/** The exclusive right to append to one org's log, until the transaction ends. */
export class LogWriter<Tx extends Executor, D extends Draft> {
  readonly tx: Tx;
  readonly org: string;
  /** The time of every event that this writer appends. */
  readonly time: Date;
  readonly #by: Omit<Author, 'org'>;
  readonly #domain: Domain<Tx, D>;
  #last: Pick<Head, 'position' | 'hash'>;

  static async lock<Tx extends Executor, D extends Draft>(
    tx: Tx,
    author: Author,
    domain: Domain<Tx, D>,
  ): Promise<LogWriter<Tx, D>> {
    return new LogWriter(tx, await lockHead(tx, author.org), author, domain);
  }

  private constructor(tx: Tx, head: Head, { actor, actorName }: Author, domain: Domain<Tx, D>) {
    this.tx = tx;
    this.org = head.org;
    this.time = head.time;
    this.#by = actorName ? { actor, actorName } : { actor };
    this.#domain = domain;
    this.#last = head;
  }

  get position(): number {
    return this.#last.position;
  }

  async append(drafts: readonly D[]): Promise<Recorded<D>[]> {
    if (drafts.length === 0) return [];
    const rows = drafts.map((draft) => this.#chain(draft));
    const { org, time } = this;
    await sql`
      with appended as (
        insert into log_events (org, time, actor, position, type, subject, topic, text, hash)
        select ${org}, ${time}, ${this.#by.actor}, * from unnest(
          ${rows.map((row) => row.event.position)}::bigint[],
          ${rows.map((row) => row.event.type)}::text[],
          ${rows.map((row) => row.subject ?? null)}::text[],
          ${rows.map((row) => row.topic ?? '')}::text[],
          ${jsonTexts(rows.map((row) => row.text))},
          ${rows.map((row) => row.event.hash)}::text[])
      ), moved as (
        update log_heads set position = ${this.position}, hash = ${this.#last.hash}, time = ${time}
        where org = ${org}
      )
      select pg_notify(${LOG_CHANNEL}, '')`.execute(this.tx);
    const events = rows.map((row) => row.event);
    await this.#domain.project(this.tx, events);
    return events;
  }

  #chain(draft: D): { event: Recorded<D>; text: string; subject?: string; topic?: string } {
    const { version, subject, topic } = this.#domain.describe(draft);
    const position = this.position + 1;
    const time = this.time.toISOString();
    const content = { position, org: this.org, time, ...this.#by, version, ...draft };
    const text = JSON.stringify(content);
    const hash = chainHash(this.#last.hash, text);
    this.#last = { position, hash };
    return { event: { ...content, hash }, text, subject, topic };
  }
}
