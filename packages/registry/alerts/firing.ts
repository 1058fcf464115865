import { sql } from 'kysely';
import type { Alert, Labels } from '#contract';
import { blindMessage, activeAlertsAt } from '../clusters/active-alerts.ts';
import type { WithUnrecorded } from '../clusters/unrecorded.ts';
import type { Store } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';
import { severityOf } from './notice.ts';
import { createSilenceMatcher, type SilenceMatcher } from './routing/silence-matcher.ts';
import { currentSilences } from './silences.ts';

async function sourceAlerts(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  org: string,
  silencedUntil: SilenceMatcher,
): Promise<Alert[]> {
  const sources = await db
    .selectFrom('bridges')
    .select(['name', 'conditions', sql<Labels>`coalesce(state -> 'labels', '{}')`.as('labels')])
    .where('org', '=', org)
    .orderBy('name')
    .execute();
  return sources.flatMap(({ name: source, labels, conditions }) =>
    conditions
      .filter(({ status }) => status === 'False')
      .map(({ type: condition, reason, message, lastTransitionTime: since }) => ({
        cluster: null,
        source,
        condition,
        severity: severityOf({ condition }),
        reason,
        message,
        since,
        silenced:
          silencedUntil({ name: null, source, labels }, condition, clock.now()) !== undefined,
      })),
  );
}

async function locationAlerts(db: Db, org: string, silenced: boolean): Promise<Alert[]> {
  const rows = await db
    .selectFrom('failing_locations')
    .select('condition')
    .where('org', '=', org)
    .orderBy('location')
    .execute();
  return rows.map(({ condition: { location, reason, message, lastTransitionTime: since } }) => ({
    cluster: null,
    location,
    condition: 'Probing',
    severity: severityOf({ condition: 'Probing', location }),
    reason,
    message,
    since,
    silenced,
  }));
}

/** What fires now. It comes from the read models, so it is true even while no notifier runs. */
export async function listAlerts(
  parts: Pick<Store, 'db' | 'clock'> & WithUnrecorded,
  org: string,
): Promise<Alert[]> {
  const now = parts.clock.now();
  const silencedUntil = createSilenceMatcher(await currentSilences(parts.db, org, new Date(now)));
  const { unrecorded } = parts;
  const rows = await parts.db
    .selectFrom('clusters')
    .select('state')
    .where('org', '=', org)
    .where(sql<boolean>`(troubled or uid = any(${unrecorded.uids}::uuid[]))`)
    .orderBy('name')
    .execute();
  const clusters = rows.map((row) => unrecorded.apply(row.state));

  const alerts = clusters.flatMap((cluster) =>
    cluster.conditions.flatMap(({ type: condition }): Alert[] => {
      const active = activeAlertsAt(cluster.troubles, now)[condition];
      if (!active || cluster.ephemeral) return [];
      const { reason, message, since } = active;
      return [
        {
          cluster: cluster.name,
          condition,
          severity: severityOf({ ...active, condition }),
          reason,
          message,
          since,
          silenced:
            silencedUntil({ name: cluster.name, labels: cluster.labels }, condition, now) !==
            undefined,
        },
      ];
    }),
  );
  alerts.push(...(await sourceAlerts(parts, org, silencedUntil)));
  const silenced = silencedUntil({ name: null, labels: {} }, 'Probing', now) !== undefined;
  alerts.unshift(...(await locationAlerts(parts.db, org, silenced)));

  const blind = clusters
    .flatMap(({ conditions }) => conditions.filter((condition) => condition.blind))
    .sort(
      (one, other) => Date.parse(one.lastTransitionTime) - Date.parse(other.lastTransitionTime),
    );
  const [first, latest] = [blind[0], blind.at(-1)];
  if (!first || !latest) return alerts;
  // The cause is the latest, so that one cluster that has long been blind does not hide it.
  const logged = rows.some(({ state }) => state.conditions.includes(latest));
  const message = logged ? blindMessage(latest) : latest.message;
  const [reason, since] = [latest.reason, first.lastTransitionTime];
  return [
    { cluster: null, condition: 'Probing', severity: 'critical', reason, message, since, silenced },
    ...alerts,
  ];
}
