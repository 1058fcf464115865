import { isCheckType, type Labels, type Severity } from '#contract';
import type { AlertCondition } from '../clusters/active-alerts.ts';

/** An event of the log, or one shaped like it. */
export interface AlertEvent {
  type: string;
  time: string;
  data: object;
}

/** What one subscription was told of one alert. Its resolve repeats this, whatever changed since. */
export interface SentAlert {
  /** Null for Probing and for the alert of a source. */
  cluster: string | null;
  source?: string;
  /** Of a Probing alert about one location. */
  location?: string;
  condition: AlertCondition;
  /** Of a check. */
  severity?: Severity;
  labels: Labels;
  since: string;
  /** Names the incident, which several clusters share under groupBy. */
  incident: string;
  /** The label that they share, as `key=value`. */
  group?: string;
  /** Tells a Probing alert from an earlier one that is still open. The first has none. */
  wave?: number;
  flapping?: boolean;
}

export interface AlertNotice extends SentAlert {
  kind: 'trigger' | 'resolve';
  reason: string;
  message: string;
  event: AlertEvent;
}

/** The content of one delivery, before it is rendered for a kind of receiver. */
export type Notice =
  | AlertNotice
  | { kind: 'event'; cluster: string | null; event: AlertEvent }
  | { kind: 'test' }
  /** Says again what still fires, and carries the watchdog. */
  | { kind: 'refresh' };

/** While a location fails, its clusters are still watched, so that is only a warning. */
export function severityOf({
  condition,
  severity,
  location,
}: Pick<SentAlert, 'condition' | 'severity' | 'location'>): Severity {
  const isCritical = condition === 'Ready' || (condition === 'Probing' && location === undefined);
  return severity ?? (isCritical ? 'critical' : 'warning');
}

const locationSummary = ({ kind, location }: AlertNotice): string =>
  `Probers in ${location} ${kind === 'trigger' ? 'cannot reach many clusters' : 'no longer miss many clusters'}`;

function sourceSummary({ kind, source, condition, reason }: AlertNotice): string {
  const duty = condition === 'SourceImported' ? 'import all its clusters' : 'follow its list';
  if (kind === 'trigger') return `The source ${source} cannot ${duty} (${reason})`;
  return `The source ${source} ${reason === 'Removed' ? 'was removed' : `can ${duty} again`}`;
}

/** One line for a person. */
export function summaryOf(notice: AlertNotice): string {
  if (notice.source !== undefined) return sourceSummary(notice);
  if (notice.location !== undefined) return locationSummary(notice);
  const { kind, cluster, condition, reason, flapping } = notice;
  const [fails, passes] = isCheckType(condition) ? ['fails', 'passes'] : ['is not', 'is'];
  if (kind === 'trigger') {
    const problem = cluster === null ? 'Rollcall is blind' : `${cluster} ${fails} ${condition}`;
    return `${problem} (${reason})${flapping ? ' and is flapping' : ''}`;
  }
  if (cluster === null) return 'Rollcall sees its clusters again';
  if (reason === 'NotApplicable') return `${condition} no longer applies to ${cluster}`;
  return reason === 'Removed'
    ? `${cluster} was removed`
    : `${cluster} ${passes} ${condition} again`;
}
