import { useQuery } from '@tanstack/react-query';
import { use, useMemo, type ReactNode } from 'react';
import {
  describeActor,
  describeCoverage,
  describeSchedule,
  NO_END,
  parseSelector,
  shortSilenceId,
  type Silence,
} from 'rollcall/client';
import { FleetContext } from '../live-fleet.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Empty, Loaded, Section } from '../parts/page.tsx';
import { PagedTable } from '../parts/table.tsx';
import { Age, useNow } from '../parts/times.tsx';
import { count, Status } from '../parts/values.tsx';
import { href } from '../route.ts';
import { useHasRole, useSession } from '../session.ts';
import { Occurrences, SilenceDialog } from './silence-dialog.tsx';

function Start({ silence: { from, next } }: { silence: Silence }): ReactNode {
  const now = useNow();
  const start = next ? next[0]?.start : from;
  return start && <Age time={start} ahead={Date.parse(start) > now} />;
}

/** How many clusters a silence covers now. */
function Reach({ silence: { cluster, selector, scope } }: { silence: Silence }): ReactNode {
  const { clusters } = use(FleetContext);
  const covered = useMemo(() => {
    const selectors = [selector, scope ?? ''].map(parseSelector);
    return clusters?.filter(
      ({ name, labels }) =>
        name === (cluster ?? name) && selectors.every((selects) => selects(labels)),
    ).length;
  }, [clusters, cluster, selector, scope]);
  return covered === 0 ? <Status tone="unsure">None</Status> : count(covered ?? null);
}

const Repeats = ({ silence }: { silence: Silence }): ReactNode =>
  silence.schedule && (
    <details>
      <summary>{describeSchedule(silence)}</summary>
      <Occurrences silence={silence} />
    </details>
  );

export function Silences(): ReactNode {
  const { client } = useSession();
  const mayEdit = useHasRole('editor');
  const query = useQuery({
    queryKey: ['silences'],
    queryFn: () => client.call('listSilences', {}),
    refetchInterval: 15_000,
  });
  const end = (silence: Silence): ReactNode => (
    <Dialog
      opener="End"
      title={`End the silence of ${describeCoverage(silence)}?`}
      verb="End silence"
      submit={() => client.call('removeSilence', { name: silence.id })}
    >
      <p>What still fires is sent at once.</p>
    </Dialog>
  );
  return (
    <Section title="Silences" actions={mayEdit && <SilenceDialog />}>
      <Loaded query={query}>
        {({ silences }) => (
          <PagedTable
            items={silences}
            keyOf={({ id }) => id}
            empty={<Empty>Nothing is silenced.</Empty>}
            columns={{
              Covers: (silence) => (
                <span>
                  {describeCoverage(silence)}{' '}
                  {silence.conditions && `(${silence.conditions.join(', ')}) `}
                  {silence.maintenance && <span className="label">maintenance</span>}
                </span>
              ),
              Clusters: (silence) => <Reach silence={silence} />,
              Repeats:
                silences.some(({ schedule }) => schedule) && ((one) => <Repeats silence={one} />),
              Starts: (silence) => <Start silence={silence} />,
              Ends: ({ until }) => (until === NO_END ? 'never' : <Age time={until} ahead />),
              Actor: describeActor,
              Comment: ({ comment }) => comment,
              Log: (silence) => (
                <a href={href('/audit', { silence: shortSilenceId(silence) })}>
                  {shortSilenceId(silence)}
                </a>
              ),
              Actions: mayEdit && end,
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}
