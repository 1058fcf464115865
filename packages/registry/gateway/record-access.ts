import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Access } from '#contract';
import { type EntryFilter, positionAt, scanEntries } from '#events';
import { about } from '../clusters/cluster-state.ts';
import { groupBy } from '../collections.ts';
import { type GatewayRequest, onlyReads } from '../connect/request-rules.ts';
import { type Draft, parseEntry } from '../store/events.ts';
import type { Store } from '../store/parts.ts';
import { type Author, lockLog, write, type Writer } from '../store/write.ts';

const HOUR_MS = 3_600_000;
const LONGEST_TEXT = 512;
/** For one transaction, so that the org's other writers get their turn. */
const MAX_BATCH = 500;

interface ClusterId {
  name: string;
  uid: string;
}

/** A request, with the ID that the cluster is to log it under and the grant that allows it. */
type Accessing = GatewayRequest & Pick<Access, 'auditId' | 'grant'>;

/** An access that waits to be recorded. */
interface Pending {
  author: Author;
  cluster: ClusterId;
  access: Access['access'];
  request: Accessing;
  resolve: () => void;
  reject: (error: unknown) => void;
}

const recordable = (text: string): string =>
  text
    .replace(/\p{Cc}/gu, encodeURIComponent)
    .slice(0, LONGEST_TEXT)
    .toWellFormed();

function draftOf({ cluster, access, request }: Pending): Draft {
  const [path = '', namespace, resource, name, subresource] = (
    ['path', 'namespace', 'resource', 'name', 'subresource'] as const
  ).map((key) => request[key] && recordable(request[key]));
  const { method, auditId, grant } = request;
  const data = { access, method, path, namespace, resource, name, subresource, auditId, grant };
  return { type: 'ClusterAccessed', ...about(cluster), data };
}

/** One actor's reads count as one while they have the same key. */
const readKey = ({ uid }: { uid: string }, { grant = '' }: { grant?: string }): string =>
  `${uid} ${grant}`;

/** Appends one actor's writes, and those of its reads that are the first after a position. */
async function appendNew(
  writer: Writer,
  actor: string,
  accesses: Pending[],
  after: number,
): Promise<void> {
  const subjects = accesses.flatMap(({ access, cluster }) =>
    access === 'read' ? [cluster.name] : [],
  );
  const read = new Set<string>();
  if (subjects.length > 0) {
    const filter: EntryFilter = { after, actors: [actor], subjects, topic: 'read' };
    for await (const page of scanEntries(writer.tx, writer.org, filter)) {
      for (const event of page.map(parseEntry))
        if (event.type === 'ClusterAccessed') read.add(readKey(event, event.data));
    }
  }
  const isNew = ({ access, cluster, request }: Pending) =>
    access === 'write' ||
    (!read.has(readKey(cluster, request)) && read.add(readKey(cluster, request)));
  await writer.append(accesses.filter(isNew).map(draftOf));
}

/** One transaction, whatever the number of actors. */
function appendBatch(parts: Store, author: Author, batch: Pending[]): Promise<void> {
  return write(parts, author, async (first) => {
    const { tx, org, time } = first;
    const hourStart = batch.some(({ access }) => access === 'read')
      ? await positionAt(tx, org, new Date(Math.floor(+time / HOUR_MS) * HOUR_MS - 1))
      : 0;
    for (const [actor, accesses] of groupBy(batch, (pending) => pending.author.actor)) {
      const own = accesses[0]?.author ?? author;
      const writer = actor === author.actor ? first : await lockLog(parts, tx, own);
      await appendNew(writer, actor, accesses, hourStart);
    }
  });
}

/**
 * Records who uses which cluster.
 * Each org has one transaction at a time, which takes what came during the one before. So a burst
 * makes few transactions, and an org whose log is locked holds one connection and delays no other.
 */
export class AccessRecorder {
  readonly #parts: Store;
  readonly #queues = new Map<string, Pending[]>();
  /** By hour, cluster, grant and actor. */
  readonly #reads = new LRUCache<string, Promise<void>>({ max: 100_000 });

  constructor(parts: Store) {
    this.#parts = parts;
  }

  /**
   * Await this before each request to a cluster on a caller's behalf, so that none goes unrecorded.
   * Reads make one event per actor, grant, cluster and hour of the clock, across all replicas.
   */
  record(author: Author, cluster: ClusterId, request: Accessing): Promise<void> {
    if (!onlyReads(request)) return this.#enqueue(author, cluster, 'write', request);
    const key = `${Math.floor(this.#parts.clock.now() / HOUR_MS)} ${readKey(cluster, request)} ${author.actor}`;
    let recorded = this.#reads.get(key);
    if (!recorded) {
      recorded = this.#enqueue(author, cluster, 'read', request);
      this.#reads.set(key, recorded);
      recorded.catch(() => this.#reads.delete(key));
    }
    return recorded;
  }

  #enqueue(
    author: Author,
    cluster: ClusterId,
    access: Access['access'],
    request: Accessing,
  ): Promise<void> {
    return new Promise((resolve, reject) => {
      const pending = { author, cluster, access, request, resolve, reject };
      const queue = this.#queues.get(author.org);
      if (queue) queue.push(pending);
      else void this.#drain(author.org, [pending]);
    });
  }

  async #drain(org: string, queue: Pending[]): Promise<void> {
    this.#queues.set(org, queue);
    await nextTurn();
    while (queue[0]) {
      const { author } = queue[0];
      const batch = queue.splice(0, MAX_BATCH);
      await appendBatch(this.#parts, author, batch).then(
        () => batch.forEach(({ resolve }) => resolve()),
        (error: unknown) => batch.forEach(({ reject }) => reject(error)),
      );
    }
    this.#queues.delete(org);
  }
}
