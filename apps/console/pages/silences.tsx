import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import {
  describeActor,
  describeCoverage,
  describeSchedule,
  NO_END,
  type Silence,
} from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import { Empty, Loaded, Section } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Age, useNow } from '../parts/values.tsx';
import { useHasRole, useSession } from '../session.ts';
import { Occurrences, SilenceDialog } from './silence-dialog.tsx';

function Start({ silence: { from, next } }: { silence: Silence }): ReactNode {
  const now = useNow();
  const start = next ? next[0]?.start : from;
  return start && <Age time={start} ahead={Date.parse(start) > now} />;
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
          <Table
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
              Repeats:
                silences.some(({ schedule }) => schedule) && ((one) => <Repeats silence={one} />),
              Starts: (silence) => <Start silence={silence} />,
              Ends: ({ until }) => (until === NO_END ? 'never' : <Age time={until} ahead />),
              Actor: describeActor,
              Comment: ({ comment }) => comment,
              Actions: mayEdit && end,
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}
