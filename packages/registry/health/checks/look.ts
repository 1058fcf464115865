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
import { type CheckState, conditionOf, type ConditionState, customCheckName } from '#contract';
import { cleanText, type Failure, type Outcome, type Requester } from '#kube';
import type { Store } from '../../store/parts.ts';
import { checksSelecting, skips } from './coverage.ts';
import {
  type CheckResult,
  confirms,
  isBadNews,
  type Look,
  type ProgressByType,
  progressOf,
} from './decide.ts';

const REQUEST_TIMEOUT_MS = 10_000;
/** Once a look has found a new fault, an org's checks get this long, so as not to delay its alert. */
const HURRIED_MS = 3000;
const TIMER_SLACK_MS = 20;
const MAX_NAME_LENGTH = 200;
/** How long a caller waits for a look. */
export const ON_DEMAND_MS = 15_000;

const OUT_OF_TIME: Failure = { reason: 'Timeout', message: "The cluster's checks ran out of time" };

export interface WithChecks {
  readonly endOfLife: EndOfLifeTable;
  readonly evaluator: Evaluator;
}

export interface LookPlan {
  cluster: CheckedCluster & { conditions?: ConditionState[] };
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

/** Runs checks one after another. A fault on Rollcall's side, or a lost agent, gives no look at all. */
export async function takeLook(
  { clock, endOfLife }: Pick<Store, 'clock'> & WithChecks,
  client: Requester,
  { cluster, checks, progress, withinMs }: LookPlan,
  replies?: ReplyCache,
): Promise<Outcome<{ look: Look }>> {
  const started = clock.now();
  const { conditions = [] } = cluster;
  /** Until when the check that runs may wait for replies. */
  let until = Infinity;
  const send: Send = (request) => {
    const leftMs = until - clock.now();
    if (leftMs <= 0 || clock.now() - started >= withinMs) return Promise.resolve(OUT_OF_TIME);
    return client.request(request, Math.min(REQUEST_TIMEOUT_MS, leftMs));
  };
  // The server's cache may lag, so it confirms nothing.
  const useCache = !confirms(progress);
  const reader = new Reader(send, cluster.namespaces, { useCache, replies });
  const clean = (text: string): string => cleanText(text, client.connection, MAX_NAME_LENGTH);

  const results: CheckResult[] = [];
  let hurries = false;
  for (const check of checks) {
    const { type, revision } = check;
    const { memory, pausedUntil = 0 } = progressOf(progress, check);
    if (hurries && customCheckName(type)) until = Math.min(until, clock.now() + HURRIED_MS);
    const contextNow = () => ({ cluster, now: clock.now(), memory, endOfLife });
    const runs = started >= pausedUntil && clock.now() < until;
    const finding = runs ? await runCheck(check, reader, clean, contextNow) : undefined;
    const failure = reader.connectionFailure;
    if (failure?.reason === 'LocalFault' || failure?.absence) return failure;
    const time = clock.now();
    const wasCutShort = time >= until - TIMER_SLACK_MS && finding?.verdict?.reason === 'CheckError';
    results.push({ type, revision, time, finding: wasCutShort ? undefined : finding });
    const current = conditionOf({ conditions }, type);
    hurries ||= finding?.verdict?.status === 'False' && isBadNews(finding.verdict, current);
  }
  return { reason: 'Healthy', message: '', look: { started, ended: clock.now(), results } };
}
