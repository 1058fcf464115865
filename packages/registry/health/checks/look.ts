import {
  builtInChecks,
  type Check,
  type CheckedCluster,
  customCheck,
  type EndOfLifeTable,
  type Evaluator,
  Reader,
  type ReplyCache,
  runCheck,
  type Send,
} from '#checks';
import type { CheckState } from '#contract';
import { cleanText, type Failure, type Outcome, type Requester } from '#kube';
import type { Store } from '../../store/parts.ts';
import { checksSelecting, skips } from './coverage.ts';
import {
  type CheckResult,
  confirms,
  type Look,
  type ProgressByType,
  progressOf,
} from './decide.ts';

const REQUEST_TIMEOUT_MS = 10_000;
const MAX_NAME_LENGTH = 200;
/** How long a caller waits for a look. */
export const ON_DEMAND_MS = 15_000;

const OUT_OF_TIME: Failure = { reason: 'Timeout', message: "The cluster's checks ran out of time" };

export interface WithChecks {
  readonly endOfLife: EndOfLifeTable;
  readonly evaluator: Evaluator;
}

export interface LookPlan {
  cluster: CheckedCluster;
  checks: Check[];
  progress: ProgressByType;
  /** No request starts after this long. */
  withinMs: number;
}

/** The checks that run on a cluster: the built-in ones, and then those of its org. */
export function checksOf(
  { evaluator }: WithChecks,
  cluster: CheckedCluster & { org: string },
  defined: CheckState[],
): Check[] {
  const custom = checksSelecting(cluster, defined).map((state) =>
    customCheck(state, cluster.org, evaluator),
  );
  return [...builtInChecks, ...custom].filter(({ type }) => !skips(cluster, type));
}

/** Runs checks one after another. A fault on Rollcall's side gives no look at all. */
export async function takeLook(
  { clock, endOfLife }: Pick<Store, 'clock'> & WithChecks,
  client: Requester,
  { cluster, checks, progress, withinMs }: LookPlan,
  replies?: ReplyCache,
): Promise<Outcome<{ look: Look }>> {
  const started = clock.now();
  const send: Send = (request) =>
    clock.now() - started < withinMs
      ? client.request(request, REQUEST_TIMEOUT_MS)
      : Promise.resolve(OUT_OF_TIME);
  // The server's cache may lag, so it confirms nothing.
  const useCache = !confirms(progress);
  const reader = new Reader(send, cluster.namespaces, { useCache, replies });
  const clean = (text: string): string => cleanText(text, client.connection, MAX_NAME_LENGTH);

  const results: CheckResult[] = [];
  for (const check of checks) {
    const { memory, pausedUntil = 0 } = progressOf(progress, check);
    const contextNow = () => ({ cluster, now: clock.now(), memory, endOfLife });
    const finding =
      started < pausedUntil ? undefined : await runCheck(check, reader, clean, contextNow);
    if (reader.connectionFailure?.reason === 'LocalFault') return reader.connectionFailure;
    results.push({ type: check.type, revision: check.revision, finding });
  }
  return { reason: 'Healthy', message: '', look: { started, ended: clock.now(), results } };
}
