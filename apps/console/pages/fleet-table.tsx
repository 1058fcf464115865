import { useWindowVirtualizer, type VirtualItem } from '@tanstack/react-virtual';
import { memo, useCallback, useEffect, useRef, type ReactNode, type Ref } from 'react';
import { conditionOf, gpusOf, type LoggedCluster, warningsOf } from 'rollcall/client';
import { inConsoleWords } from '../parts/refusal.ts';
import { Age } from '../parts/times.tsx';
import { ClusterLink, count, HealthStatus, LabelList } from '../parts/values.tsx';
import { standingOf, troublesOf } from './fleet-filter.ts';

/** The height of a row of one line, in pixels. It must match the stylesheet. */
const ROW_HEIGHT = 42;
const HEADINGS = ['Cluster', 'Status', 'Reason', 'Since', 'Version', 'Nodes', 'GPUs', 'Labels'];

interface RowProps {
  cluster: LoggedCluster;
  index: number;
  ref: Ref<HTMLTableRowElement>;
}

const Row = memo(function Row({ cluster, index, ref }: RowProps) {
  const ready = conditionOf(cluster, 'Ready');
  const troubles = troublesOf(cluster);
  const [since = ready?.lastTransitionTime] = troubles.map((one) => one.lastTransitionTime).sort();
  return (
    <tr ref={ref} data-index={index} aria-rowindex={index + 2}>
      <td>
        <ClusterLink name={cluster.name} />
      </td>
      <td>
        <HealthStatus health={standingOf(cluster)} />
      </td>
      <td title={inConsoleWords(troubles.map(({ message }) => message).join('\n'))}>
        {ready?.status === 'True' ? warningsOf(cluster).join(', ') : ready?.reason}
      </td>
      <td>{since && <Age time={since} />}</td>
      <td>{cluster.kubernetesVersion}</td>
      <td>{count(cluster.nodes)}</td>
      <td>{count(gpusOf(cluster))}</td>
      <td>
        <LabelList labels={cluster.labels} />
      </td>
    </tr>
  );
});

/** The heights of the rows when the table was last shown, so that Back finds the same row in view. */
let measured: VirtualItem[] = [];

/**
 * The table of clusters. Only the rows near the viewport are rendered, and the frame's padding stands
 * in for the rest.
 */
export function FleetTable({ clusters }: { clusters: LoggedCluster[] }): ReactNode {
  const frame = useRef<HTMLDivElement>(null);
  const scrollMargin = frame.current?.offsetTop ?? 0;
  const rows = useWindowVirtualizer({
    count: clusters.length,
    getItemKey: useCallback((index: number) => clusters[index]?.name ?? index, [clusters]),
    estimateSize: () => ROW_HEIGHT,
    initialMeasurementsCache: measured,
    overscan: 15,
    scrollMargin,
  });
  useEffect(() => () => void (measured = rows.takeSnapshot()), [rows]);
  const items = rows.getVirtualItems();
  const paddingTop = (items[0]?.start ?? scrollMargin) - scrollMargin;
  return (
    <div ref={frame} className="fleet" style={{ minHeight: rows.getTotalSize(), paddingTop }}>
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
          {items.map(({ index }) => {
            const cluster = clusters[index];
            return (
              cluster && (
                <Row key={cluster.name} ref={rows.measureElement} {...{ cluster, index }} />
              )
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
