import { describeResource } from '#client';
import {
  age,
  type CheckTest,
  type Cluster,
  conditionOf,
  type ConditionStatus,
  type CustomCheck,
  customCheckType,
} from '#contract';
import { type Columns, type Output, printRows, showTable } from '#terminal';
import { statusColours } from './event-view.ts';

interface Row {
  type: string;
  severity: string;
  selector?: string;
  looksAt: string;
}

/** The built-in checks and the org's, with the number of clusters in each state. */
export async function showChecks(
  flags: Output,
  checks: CustomCheck[],
  clusters: Cluster[],
): Promise<void> {
  const { builtInChecks } = await import('#checks');
  const rows: Row[] = [
    ...builtInChecks.map(({ type, about }) => ({
      type,
      severity: about.severity,
      looksAt: about.summary.replaceAll('`', ''),
    })),
    ...checks.map(({ name, severity, selector, resource }) => ({
      type: customCheckType(name),
      severity,
      selector,
      looksAt: describeResource(resource),
    })),
  ];
  const count =
    (status: ConditionStatus) =>
    ({ type }: Row) =>
      clusters.filter((cluster) => conditionOf(cluster, type)?.status === status).length;
  await showTable<Row>(
    flags,
    { checks },
    {
      CONDITION: ({ type }) => type,
      SEVERITY: ({ severity }) => severity,
      PASSING: count('True'),
      FAILING: count('False'),
      UNKNOWN: count('Unknown'),
      SELECTOR: ({ selector }) => selector || null,
      CHECKS: ({ looksAt }) => looksAt,
    },
    rows,
  );
}

export function printCheck({
  name,
  selector,
  severity,
  resource,
  healthy,
  created,
}: CustomCheck): void {
  printRows([
    ['Name:', name],
    ['Condition:', customCheckType(name)],
    ['Clusters:', selector || '<all>'],
    ['Severity:', severity],
    ['Reads:', `${describeResource(resource)} (${resource.apiVersion})`],
    ['Healthy:', healthy ?? "<the object's own status>"],
    ['Created:', `${created} (${age(created)} ago)`],
  ]);
}

export const resultColumns: Columns<CheckTest['results'][number]> = {
  CLUSTER: ({ cluster }) => cluster,
  STATUS: ({ status }) => ({ text: status, colour: statusColours[status] }),
  REASON: ({ reason }) => reason,
  MESSAGE: ({ message }) => message,
};
