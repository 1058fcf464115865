import { useQuery } from '@tanstack/react-query';
import { use, useMemo, type ReactNode } from 'react';
import {
  type FleetUptime,
  formatPercent,
  formatSpan,
  groupCsvColumns,
  type GroupTotals,
  labelValue,
  type Uptime,
  uptimeCsvColumns,
  withTotals,
} from 'rollcall/client';
import { saveCsv } from '../download.ts';
import { FleetContext } from '../live-fleet.ts';
import { useAction } from '../parts/action.ts';
import { Choice } from '../parts/fields.tsx';
import { Empty, Loaded, Problem, Section } from '../parts/page.tsx';
import { PagedTable } from '../parts/table.tsx';
import { ClusterLink, count, type Tone } from '../parts/values.tsx';
import { reportQuery } from '../queries.ts';
import { useParam } from '../route.ts';
import { useSession } from '../session.ts';

const MONTHS_OFFERED = 24;
const LEAST_BARS = 31;
/** A restart leaves a few seconds unknown, which should not mark its day. */
const NOTABLE_UNKNOWN_SECONDS = 300;
/** A bar's height in percent, so that the strip can be read without colour. */
const HEIGHTS = { good: 40, unsure: 70, bad: 100 };

function toneOf(availability: number | null, unknownSeconds: number): Tone | undefined {
  if (availability !== null && availability < 1) return 'bad';
  if (unknownSeconds > (availability === null ? 0 : NOTABLE_UNKNOWN_SECONDS)) return 'unsure';
  return availability === null ? undefined : 'good';
}

const span = (seconds: number): string => formatSpan(seconds * 1000);

function DayStrip({ days }: { days: NonNullable<Uptime['days']> }): ReactNode {
  const bars = days.availability.map((availability, index) => {
    const unknown = days.unknownSeconds[index] ?? 0;
    const date = new Date(Date.parse(days.first) + index * 86_400_000).toISOString().slice(0, 10);
    const text = `${date}: ${formatPercent(availability) ?? 'no figure'}${unknown >= 1 ? `, ${span(unknown)} unknown` : ''}`;
    return { tone: toneOf(availability, unknown), text };
  });
  const notable = bars.filter(({ tone }) => tone === 'bad' || tone === 'unsure');
  const width = 100 / Math.max(bars.length, LEAST_BARS);
  return (
    <svg
      className="strip days"
      role="img"
      aria-label={notable.map(({ text }) => text).join('; ') || 'No day with an outage'}
    >
      {bars.map(({ tone, text }, index) => {
        const height = tone ? HEIGHTS[tone] : 10;
        return (
          <rect
            key={index}
            className={tone}
            rx={1.5}
            x={`${index * width}%`}
            width={`${0.75 * width}%`}
            y={`${100 - height}%`}
            height={`${height}%`}
          >
            <title>{text}</title>
          </rect>
        );
      })}
    </svg>
  );
}

type Figures = Uptime | GroupTotals;

const figureColumns = {
  Availability: ({ availability }: Figures) => (
    <strong>{formatPercent(availability) ?? '–'}</strong>
  ),
  Uptime: ({ uptime }: Figures) => formatPercent(uptime) ?? '–',
  Down: ({ downSeconds }: Figures) => span(downSeconds),
  Unknown: ({ unknownSeconds }: Figures) => span(unknownSeconds),
  Maintenance: ({ maintenanceSeconds }: Figures) => span(maintenanceSeconds),
};

const worstFirst = (one: Uptime, other: Uptime): number =>
  (one.availability ?? 1) - (other.availability ?? 1) || other.unknownSeconds - one.unknownSeconds;

function Report({
  report,
  label,
  name,
}: {
  report: FleetUptime;
  label: string;
  name: string;
}): ReactNode {
  const { clusters, groups = [] } = report;
  const totals = useMemo(() => withTotals(groups, clusters, label), [groups, clusters, label]);
  const sorted = useMemo(() => clusters.toSorted(worstFirst), [clusters]);
  const download = useAction((work: () => Promise<void>) => work());
  const saveGroups = () => saveCsv(`${name}-by-${label}.csv`, groupCsvColumns(label), totals);
  const saveClusters = () => saveCsv(`${name}.csv`, uptimeCsvColumns, clusters);
  return (
    <>
      <Problem error={download.error} />
      {label && (
        <Section
          title={`By ${label}`}
          actions={<button onClick={() => download.run(saveGroups)}>Download groups as CSV</button>}
        >
          <PagedTable
            items={totals}
            keyOf={({ value }) => JSON.stringify(value)}
            empty={<Empty>No cluster existed in this period.</Empty>}
            columns={{
              Group: ({ value }) => (value === null ? <em>No {label}</em> : `${label}=${value}`),
              Clusters: (group) => count(group.clusters),
              ...figureColumns,
            }}
          />
        </Section>
      )}
      <Section
        title="By cluster"
        actions={
          <button onClick={() => download.run(saveClusters)}>Download clusters as CSV</button>
        }
      >
        <PagedTable
          items={sorted}
          keyOf={(row) => row.name}
          empty={<Empty>No clusters match.</Empty>}
          columns={{
            Cluster: (row) =>
              row.removed ? `${row.name} (removed)` : <ClusterLink name={row.name} />,
            Group: label !== '' && (({ labels }) => labelValue(labels, label)),
            Days: ({ days }) => days && <DayStrip days={days} />,
            ...figureColumns,
          }}
        />
        <p className="note">
          A tall red bar is a day with an outage. An amber one has over 5 minutes that are unknown.
        </p>
      </Section>
    </>
  );
}

function recentMonths(): string[] {
  const now = new Date();
  return Array.from({ length: MONTHS_OFFERED }, (_, back) =>
    new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back)).toISOString().slice(0, 7),
  );
}

/** The usual choices, and whichever the URL names. */
const including = (chosen: string, usual: string[]): string[] =>
  [...new Set([...usual, chosen])].filter(Boolean);

export function Availability({ selector }: { selector: string }): ReactNode {
  const { client, caller } = useSession();
  const { clusters } = use(FleetContext);
  const [month, setMonth] = useParam('month');
  const [timeZone, setTimeZone] = useParam('timeZone');
  const [label, setLabel] = useParam('groupBy');
  const keys = useMemo(
    () => [...new Set(clusters?.flatMap(({ labels }) => Object.keys(labels)))].sort(),
    [clusters],
  );
  const given = {
    month: month || undefined,
    timeZone: timeZone || undefined,
    groupBy: label || undefined,
  };
  const query = useQuery({
    ...reportQuery,
    queryKey: ['availability', selector, given],
    queryFn: () => client.call('listUptime', { query: { ...given, selector, daily: 'true' } }),
  });
  return (
    <>
      <Section title="Availability">
        <div className="filters">
          <Choice
            label="Period"
            value={month}
            options={[['', 'The last 30 days'], ...including(month, recentMonths())]}
            onChange={({ target }) => setMonth(target.value)}
          />
          <Choice
            label="Time zone"
            value={timeZone || 'UTC'}
            options={including(timeZone, ['UTC', ...Intl.supportedValuesOf('timeZone')])}
            onChange={({ target }) => setTimeZone(target.value)}
          />
          <Choice
            label="Group by"
            value={label}
            options={[['', 'Nothing'], ...including(label, keys)]}
            onChange={({ target }) => setLabel(target.value)}
          />
        </div>
        <p className="note">
          Uptime leaves out unknown time. Availability also leaves out maintenance, and time in
          which a cluster rejected Rollcall’s credential.
        </p>
      </Section>
      <Loaded query={query}>
        {(report) => (
          <Report
            report={report}
            label={label}
            name={`rollcall-${caller.org}-uptime-${month || '30d'}`}
          />
        )}
      </Loaded>
    </>
  );
}
