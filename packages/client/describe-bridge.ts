import type { PlannedImport, SourceState, SyncState } from '#contract';

/** Where a source reads its list, such as `hub/argocd` or `aws/eu-west-1,us-east-1`. */
export const describeSourceOrigin = ({
  cluster,
  namespace,
  provider,
  regions,
}: SourceState): string =>
  provider ? `${provider}/${regions?.join(',')}` : `${cluster}/${namespace || '*'}`;

/** Where a sync reads its objects, such as `hub/shop`. */
export const describeSyncOrigin = ({ source }: SyncState): string =>
  `${source.cluster}/${source.namespace ?? '*'}`;

const planWords: Record<PlannedImport['action'], string> = {
  import: 'to import',
  update: 'to update',
  remove: 'to remove',
  keep: 'unchanged',
  wait: 'waiting',
  skip: 'skipped',
  fail: 'failing',
};

/** The totals of a source's dry run, such as `3 to import, 1 skipped`. */
export function describeImportPlan(plan: PlannedImport[]): string {
  const totals = Object.entries(planWords).flatMap(([action, words]) => {
    const count = plan.filter((row) => row.action === action).length;
    return count > 0 ? `${count} ${words}` : [];
  });
  return totals.join(', ') || 'No entries found';
}
