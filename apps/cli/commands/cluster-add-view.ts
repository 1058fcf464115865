import type { Cluster } from '#contract';
import { counted, type Output, print, printNote, show } from '#terminal';
import type { Added } from '../onboarding/add-cluster.ts';
import { readyOf } from './cluster-view.ts';

const headlines: Record<Added['result'], string> = {
  registered: 'Registered',
  rotated: 'Rotated the credential of',
  updated: 'Updated',
  unchanged: 'Nothing changed for',
};

function summary(cluster: Cluster): string {
  const { endpoint, kubernetesVersion, nodes } = cluster;
  const size = nodes === null ? 'nodes not visible' : counted(nodes, 'node');
  const ready = readyOf(cluster);
  const health = ready?.status === 'True' ? 'Ready' : `not Ready (${ready?.reason})`;
  return `${endpoint}, Kubernetes ${kubernetesVersion}, ${size}, ${health}`;
}

const listCreated = (created: string[]): string => `Created in the cluster: ${created.join(', ')}.`;

/**
 * The DETAIL cell of a row. It lists created objects only on a later run, since a first
 * registration always creates some.
 */
export const detailOf = ({ result, cluster, created, warnings = [] }: Added): string =>
  summary(cluster) +
  (created.length > 0 && result !== 'registered' ? `. ${listCreated(created)}` : '') +
  warnings.map((warning) => ` (${warning})`).join('');

export function reportAdded(
  flags: Output,
  { result, cluster, created, warnings = [] }: Added,
): void {
  show(flags, cluster, () => print(`${headlines[result]} ${cluster.name}: ${summary(cluster)}`));
  if (created.length > 0) printNote(listCreated(created));
  for (const warning of warnings) printNote(`Warning: ${warning}`);
  for (const { type, status, reason, message } of cluster.conditions) {
    if (status === 'False') printNote(`Warning: ${type} is False (${reason}). ${message}`);
  }
}
