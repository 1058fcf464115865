import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { describeActor, parseDuration, type Silence } from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import { Choice, Field, type Fields } from '../parts/fields.tsx';
import { Empty, Loaded, Section } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Age } from '../parts/values.tsx';
import { useHasRole, useSession } from '../session.ts';

export function SilenceDialog({ cluster }: { cluster?: string }): ReactNode {
  const { client } = useSession();
  function submit(field: Fields): Promise<unknown> {
    const until = new Date(Date.now() + parseDuration(field('for'))).toISOString();
    return client.call('createSilence', {
      body: { cluster, selector: field('selector'), until, comment: field('comment') },
    });
  }
  return (
    <Dialog
      opener={cluster ? 'Silence' : 'New silence'}
      title={`Silence ${cluster ?? 'clusters'}`}
      verb="Create silence"
      submit={submit}
    >
      {!cluster && (
        <Field
          label="Label selector; empty silences everything"
          name="selector"
          placeholder="region=eu"
        />
      )}
      <Choice label="For" name="for" defaultValue="2h" options={['30m', '2h', '8h', '1d', '7d']} />
      <Field label="Why" name="comment" required />
    </Dialog>
  );
}

const scopeOf = ({ cluster, selector }: Silence): string =>
  [cluster, selector].filter(Boolean).join(', ') || 'everything';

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
      title={`End the silence of ${scopeOf(silence)}?`}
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
              Covers: scopeOf,
              Starts: ({ from }) => <Age time={from} ahead={Date.parse(from) > Date.now()} />,
              Ends: ({ until }) => <Age time={until} ahead />,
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
