import { useWindowVirtualizer } from '@tanstack/react-virtual';
import { memo, useRef, type ReactNode } from 'react';
import { conditionOf, gpusOf, healthOf, warningsOf, type LoggedCluster } from 'rollcall/client';
import { Age, ClusterLink, count, HealthStatus, LabelList, Status } from '../parts/values.tsx';

/** The height of a row in pixels. It must match the stylesheet. */
const ROW_HEIGHT = 42;
const HEADINGS = ['Cluster', 'Status', 'Reason', 'Since', 'Version', 'Nodes', 'GPUs', 'Labels'];

const Row = memo(function Row({ cluster, index }: { cluster: LoggedCluster; index: number }) {
  const ready = conditionOf(cluster, 'Ready');
  const warnings = warningsOf(cluster).join(', ');
  return (
    <tr aria-rowindex={index + 2}>
      <td>
        <ClusterLink name={cluster.name} />
      </td>
      <td>
        <HealthStatus health={healthOf(cluster)} />
      </td>
      <td title={ready?.status === 'True' ? warnings : ready?.message}>
        {ready?.status === 'True'
          ? warnings && <Status tone="unsure">{warnings}</Status>
          : ready?.reason}
      </td>
      <td>{ready && <Age time={ready.lastTransitionTime} />}</td>
      <td>{cluster.kubernetesVersion}</td>
      <td>{count(cluster.nodes)}</td>
      <td>{count(gpusOf(cluster))}</td>
      <td>
        <LabelList labels={cluster.labels} />
      </td>
    </tr>
  );
});

/**
 * The table of clusters. Only the rows near the viewport are rendered, and the frame's height and
 * padding stand in for the rest.
 */
export function FleetTable({ clusters }: { clusters: LoggedCluster[] }): ReactNode {
  const frame = useRef<HTMLDivElement>(null);
  const scrollMargin = frame.current?.offsetTop ?? 0;
  const items = useWindowVirtualizer({
    count: clusters.length,
    estimateSize: () => ROW_HEIGHT,
    overscan: 15,
    scrollMargin,
  }).getVirtualItems();
  const first = items[0]?.index ?? 0;
  const rows = clusters.slice(first, first + items.length);
  return (
    <div
      ref={frame}
      className="fleet"
      style={{ height: (clusters.length + 1) * ROW_HEIGHT, paddingTop: first * ROW_HEIGHT }}
    >
      <table aria-label="Clusters" aria-rowcount={clusters.length + 1}>
        <thead>
          <tr aria-rowindex={1}>
            {HEADINGS.map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cluster, offset) => (
            <Row key={cluster.name} cluster={cluster} index={first + offset} />
          ))}
        </tbody>
      </table>
    </div>
  );
}
