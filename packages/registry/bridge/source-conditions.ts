import { sql } from 'kysely';
import { type SourceCondition, sourceConditionTypes, type SourceStatus } from '#contract';
import type { Store, WithLogging, WithSettings } from '../store/parts.ts';
import { OrgWorker } from '../store/org-worker.ts';
import { system, write } from '../store/write.ts';
import { readBridges, toSource } from './queries.ts';

type Type = SourceCondition['type'];
type Verdict = Pick<SourceCondition, 'status' | 'reason' | 'message'>;
type Reported = Pick<SourceStatus, 'reason' | 'message'>;

const WELL: Verdict = { status: 'True', reason: 'Healthy', message: '' };
const UNAVAILABLE = ['NotRunning', 'Listing', 'ListFailed', 'ConfirmationNeeded'];
/** After a pause this long, a process has not seen whether a fault lasted. */
const LONGEST_GAP_MS = 60_000;

/** What a source's status says of one of its conditions, if anything. */
function verdictOf(type: Type, { reason = '', message }: Reported): Verdict | undefined {
  const failing: Verdict = { status: 'False', reason, message };
  if (type === 'SourceAvailable') return UNAVAILABLE.includes(reason) ? failing : WELL;
  if (reason === 'ImportFailed') return failing;
  return reason === '' ? WELL : undefined;
}

/** A source that restarts is not running, and then lists. Neither replaces a known cause. */
function isNews(conditions: SourceCondition[], type: Type, { status, reason }: Verdict): boolean {
  const known = conditions.find((condition) => condition.type === type) ?? WELL;
  if (known.status !== status) return true;
  return known.reason !== reason && reason !== 'NotRunning' && reason !== 'Listing';
}

/**
 * Turns the faults of sources that have lasted into conditions, and so into alerts. Every process
 * runs it, so it also notices that no bridge does.
 */
export function createSourceReview(parts: Store & WithSettings & WithLogging): {
  pass: () => Promise<void>;
  stop: () => Promise<void>;
} {
  /** Since when this process has seen each condition fail, by the source's uid and the type. */
  let failingSince = new Map<string, number>();
  let lastPass = 0;

  function changesOf(uid: string, conditions: SourceCondition[], status: Reported) {
    return sourceConditionTypes.flatMap((type) => {
      const verdict = verdictOf(type, status);
      const since = failingSince.get(`${uid} ${type}`) ?? Infinity;
      const isSettled =
        verdict?.status === 'True' || parts.clock.now() - since >= parts.settings.sourceAlertAfter;
      return verdict && isSettled && isNews(conditions, type, verdict) ? { type, ...verdict } : [];
    });
  }

  const recorder = new OrgWorker(parts, 'review sources', (org) =>
    write(parts, system(org, 'bridge'), async (writer) => {
      for (const row of await readBridges(writer.tx, { org, kind: 'source' })) {
        const { name, uid, labels = {}, conditions, status } = toSource(row, +writer.time);
        const drafts = changesOf(uid, conditions, status).map((change) => {
          const known = conditions.find(({ type }) => type === change.type);
          const lastTransitionTime =
            known?.status === change.status ? known.lastTransitionTime : writer.time.toISOString();
          const data = { name, uid, labels, ...change, lastTransitionTime };
          return { type: 'SourceConditionChanged', data } as const;
        });
        await writer.append(drafts);
      }
    }),
  );

  async function pass(): Promise<void> {
    const { rows } = await sql<
      { org: string; uid: string; conditions: SourceCondition[] } & Reported
    >`
      select org, uid, conditions, '' as message,
        case when until > now() and status is not null then coalesce(status ->> 'reason', '') else 'NotRunning' end as reason
      from bridges left join bridge_leases using (uid) where kind = 'source'`.execute(parts.db);
    const now = parts.clock.now();
    const before = now - lastPass > LONGEST_GAP_MS ? new Map<string, number>() : failingSince;
    failingSince = new Map();
    lastPass = now;
    for (const row of rows) {
      for (const type of sourceConditionTypes) {
        const key = `${row.uid} ${type}`;
        if (verdictOf(type, row)?.status === 'False') failingSince.set(key, before.get(key) ?? now);
      }
      if (changesOf(row.uid, row.conditions, row).length > 0) recorder.wake(row.org);
    }
  }

  return { pass, stop: () => recorder.stop() };
}
