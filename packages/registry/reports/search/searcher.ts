import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { Mutex } from 'async-mutex';
import pMap from 'p-map';
import {
  type Cluster,
  conditionOf,
  NOT_SERVED,
  RollcallError,
  type SearchLine,
  type SearchProgress,
  type SearchQuery,
} from '#contract';
import { FailureError } from '#kube';
import type { Principal } from '../../access/principal.ts';
import { listClusters } from '../../clusters/queries.ts';
import type { WithUnrecorded } from '../../clusters/unrecorded.ts';
import type { Connector } from '../../connect/connector.ts';
import type { AccessRecorder } from '../../gateway/record-access.ts';
import { rightsOpening } from '../../gateway/rules.ts';
import type { Store } from '../../store/parts.ts';
import { ClusterSearch, type Search } from './cluster-search.ts';
import { toLines } from './parse-page.ts';
import { firstRequest } from './plan-reads.ts';
import { ReplyBudget } from './reply-budget.ts';

/** For each org, on each replica. */
const SEARCHES_AT_ONCE = 8;
const CLUSTERS_AT_ONCE = 256;
const PROGRESS_MS = 200;
/** Progress is repeated this often, so that no proxy takes the search for idle. */
const KEEP_ALIVE_MS = 10_000;

type Parts = Pick<Store, 'limiters'> & Connector & WithUnrecorded;
type Caller = Pick<Search, 'recheck' | 'send' | 'signal'>;

/** A cluster's error as a line states it. Any other error is Rollcall's own, and ends the search. */
function describeError(error: unknown): string {
  if (error instanceof FailureError) return `${error.failure.reason}: ${error.message}`;
  if (!(error instanceof RollcallError)) throw error;
  const reason = error.code.replace(/(?:^|_)(\w)/g, (_, letter: string) => letter.toUpperCase());
  return `${reason}: ${error.message}`;
}

/** Sends the progress now and as it changes. The returned function stops that. */
function reportProgress(progress: SearchProgress, send: Search['send']): () => void {
  let last = { text: '', time: 0 };
  let isSending = false;
  function report(): void {
    const [text, time] = [toLines([{ progress }]), performance.now()];
    if (isSending || (text === last.text && time - last.time < KEEP_ALIVE_MS)) return;
    [last, isSending] = [{ text, time }, true];
    // If the caller has left, the search finds that out by itself.
    send(text).then(
      () => (isSending = false),
      () => undefined,
    );
  }
  report();
  const timer = setInterval(report, PROGRESS_MS);
  return () => clearInterval(timer);
}

async function askAll(search: Search, names: string[], outOfReach: number): Promise<void> {
  const { query, signal } = search;
  const sendLines = (...lines: SearchLine[]): Promise<void> => search.send(toLines(lines));
  const progress = { asked: names.length, finished: 0, outOfReach, limited: 0, namespaced: false };
  const counts = { served: 0, notServed: 0 };

  async function ask(cluster: string): Promise<void> {
    const own = new ClusterSearch(search, cluster);
    const error = await own.run().then((type) => {
      counts[type ? 'served' : 'notServed'] += 1;
      progress.namespaced ||= type?.namespaced ?? false;
      return type ? '' : `${NOT_SERVED}The cluster has no resource type "${query.resource}"`;
    }, describeError);
    signal.throwIfAborted();
    if (error) await sendLines({ cluster, error });
    progress.finished += 1;
    progress.limited += Number(own.isLimited);
  }

  const showsProgress = query.progress === 'true';
  const stopReporting = showsProgress ? reportProgress(progress, search.send) : undefined;
  try {
    await pMap(names, ask, { concurrency: CLUSTERS_AT_ONCE, signal });
  } finally {
    stopReporting?.();
  }
  // To lack a custom resource is an answer. A type that no cluster has is more likely mistyped.
  const answered = counts.served > 0 ? counts.served + counts.notServed : 0;
  await sendLines(...(showsProgress ? [{ progress }] : []), {
    done: { asked: names.length, answered },
  });
}

/** Asks clusters for objects on callers' behalf, and stores nothing but the record of access. */
export class Searcher {
  readonly #parts: Parts;
  readonly #recorder: AccessRecorder;
  readonly #running = new Map<string, number>();

  constructor(parts: Parts, recorder: AccessRecorder) {
    this.#parts = parts;
    this.#recorder = recorder;
  }

  /**
   * Sends the JSON Lines of a search, one call of `send` at a time. The first comes once the search
   * is accepted, and is empty.
   * @throws `forbidden` for a caller with no gateway rights, and `rate_limited` past the org's share
   */
  async run(principal: Principal, query: SearchQuery, caller: Caller): Promise<void> {
    const { org, held } = principal;
    if (held.every(({ gateway }) => gateway === 'none')) {
      throw new RollcallError(
        'forbidden',
        'A search reads inside clusters, which needs gateway read. Ask an admin for a token or a grant with it.',
      );
    }
    const running = (): number => this.#running.get(org) ?? 0;
    if (running() >= SEARCHES_AT_ONCE) {
      throw new RollcallError(
        'rate_limited',
        `This org is running ${SEARCHES_AT_ONCE} searches on this replica. Wait for one to end.`,
      );
    }
    this.#running.set(org, running() + 1);
    try {
      const auditId = randomUUID();
      const { names, outOfReach } = await this.#chooseAndRecord(principal, query, auditId);
      const output = new Mutex();
      const send = (lines: string) => output.runExclusive(() => caller.send(lines));
      await send('');
      setMaxListeners(0, caller.signal);
      const shared = { parts: this.#parts, recorder: this.#recorder, budget: new ReplyBudget() };
      // People refine a search, and handshakes are half of its time. A large fleet's would take too much memory.
      const keep = names.length <= CLUSTERS_AT_ONCE;
      await askAll({ ...shared, ...caller, send, org, query, auditId, keep }, names, outOfReach);
    } finally {
      this.#running.set(org, running() - 1);
    }
  }

  /** The clusters to ask, whose reads are recorded together before any is dialled. */
  async #chooseAndRecord(
    principal: Principal,
    query: SearchQuery,
    auditId: string,
  ): Promise<{ names: string[]; outOfReach: number }> {
    const { selector } = query;
    const { clusters } = await listClusters(this.#parts, principal.org, { selector });
    const usable = clusters.filter((cluster) => rightsOpening(principal, cluster).length > 0);
    await Promise.all(
      usable.flatMap((cluster) => {
        const request = firstRequest(principal, cluster, query);
        return request ? this.#recorder.record(principal, cluster, { ...request, auditId }) : [];
      }),
    );
    // Those that are down come last, so that no other waits for their timeouts.
    const rank = (cluster: Cluster) => Number(conditionOf(cluster, 'Ready')?.status !== 'True');
    const names = usable.sort((one, other) => rank(one) - rank(other)).map(({ name }) => name);
    return { names, outOfReach: clusters.length - names.length };
  }
}
