import { useMutation } from '@tanstack/react-query';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import {
  fieldError,
  formatInZone,
  formatSpan,
  type RequestOf,
  type Silence,
} from 'rollcall/client';
import { ClusterField, SelectorField } from '../parts/cluster-fields.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { EndField } from '../parts/end-field.tsx';
import { Check, Choice, Field, Folded } from '../parts/fields.tsx';
import { type Fields, fieldsOf } from '../parts/form.tsx';
import { localZone } from '../parts/times.tsx';
import { durationIn, endIn } from '../parts/typed.ts';
import { counted } from '../parts/values.tsx';
import { useSession } from '../session.ts';
import { ConditionBoxes, conditionsIn } from './condition-fields.tsx';

const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];
const REPEATS: [string, string][] = [
  ['', 'No'],
  ['*', 'Every day'],
  ...WEEKDAYS.map((day): [string, string] => [day.slice(0, 3).toUpperCase(), `Every ${day}`]),
  ['cron', 'By a cron expression'],
];

function cronOf(field: Fields): string {
  const [hour, minute] = field('at').split(':').map(Number);
  return field('repeats') === 'cron'
    ? field('schedule.cron')
    : `${minute} ${hour} * * ${field('repeats')}`;
}

function requestOf(field: Fields, cluster?: string): RequestOf<'createSilence'>['body'] {
  if (field('cluster') && field('selector'))
    throw fieldError('selector', 'Give one cluster or a selector, not both.');
  const when = field('repeats')
    ? {
        schedule: {
          cron: cronOf(field),
          duration: durationIn(field, 'schedule.duration') ?? '',
          timeZone: field('schedule.timeZone'),
        },
      }
    : { until: endIn(field, 'until') };
  const conditions = conditionsIn(field);
  return {
    cluster: cluster ?? (field('cluster') || undefined),
    selector: field('selector'),
    comment: field('comment'),
    maintenance: field('maintenance') !== '',
    conditions: conditions.length > 0 ? conditions : undefined,
    ...when,
  };
}

/** A recurring silence's next occurrences, in its own time zone. */
export const Occurrences = ({ silence: { next, schedule } }: { silence: Silence }): ReactNode =>
  schedule && (
    <ul>
      {next?.map(({ start, end }) => (
        <li key={end + start}>
          {formatInZone(start, schedule.timeZone)}, for{' '}
          {formatSpan(Date.parse(end) - Date.parse(start))}
        </li>
      ))}
    </ul>
  );

function When(): ReactNode {
  const [repeats, setRepeats] = useState('');
  const zones = [...new Set([localZone, 'UTC', ...Intl.supportedValuesOf('timeZone')])];
  return (
    <>
      <Choice
        label="Repeats"
        name="repeats"
        value={repeats}
        options={REPEATS}
        onChange={({ target }) => setRepeats(target.value)}
      />
      {repeats === '' ? (
        <EndField
          label="Lasts"
          name="until"
          required
          defaultValue="2h"
          suggestions={['30m', '1h', '2h', '8h', '1d', '7d']}
        />
      ) : (
        <>
          <div className="pair">
            {repeats === 'cron' ? (
              <Field
                key="cron"
                label="Cron expression"
                name="schedule.cron"
                placeholder="0 2 * * SUN#1"
                required
              />
            ) : (
              <Field
                key="at"
                label="Starts at"
                name="at"
                type="time"
                defaultValue="02:00"
                required
              />
            )}
            <Field label="Lasts" name="schedule.duration" defaultValue="2h" required />
          </div>
          <Choice label="Time zone" name="schedule.timeZone" options={zones} />
        </>
      )}
    </>
  );
}

const PREVIEW_DELAY_MS = 300;

/** Says what the form would cover, and when, as it is filled in. */
function Preview({ cluster }: { cluster?: string }): ReactNode {
  const { client } = useSession();
  const place = useRef<HTMLDivElement>(null);
  const { mutate, data, isError } = useMutation({
    mutationFn: async (field: Fields) =>
      client.call('createSilence', {
        body: { ...requestOf(field, cluster), comment: 'Preview' },
        query: { dryRun: 'true' },
      }),
  });
  useEffect(() => {
    const form = place.current?.closest('form');
    if (!form) return undefined;
    let timer: number | undefined;
    const refresh = (event?: Event): void => {
      if (event?.target === form.elements.namedItem('comment')) return;
      clearTimeout(timer);
      timer = window.setTimeout(() => mutate(fieldsOf(form)), PREVIEW_DELAY_MS);
    };
    refresh();
    form.addEventListener('input', refresh);
    return () => {
      clearTimeout(timer);
      form.removeEventListener('input', refresh);
    };
  }, [mutate]);
  return (
    <div ref={place} className="notice" role="status">
      {data
        ? `It covers ${counted(data.clusters, 'cluster')}.`
        : isError
          ? 'It cannot be created as it is.'
          : 'Counting clusters…'}
      {data && <Occurrences silence={data} />}
    </div>
  );
}

export function SilenceDialog({ cluster }: { cluster?: string }): ReactNode {
  const { client } = useSession();
  return (
    <Dialog
      opener={cluster ? 'Silence' : 'New silence'}
      title={`Silence ${cluster ?? 'clusters'}`}
      verb="Create silence"
      submit={(field) => client.call('createSilence', { body: requestOf(field, cluster) })}
    >
      {!cluster && (
        <>
          <ClusterField label="One cluster" name="cluster" mustExist />
          <SelectorField
            label="Or a label selector"
            name="selector"
            placeholder="region=eu"
            hint="With neither, it silences everything."
          />
        </>
      )}
      <When />
      <Folded summary="Only some conditions">
        <ConditionBoxes />
      </Folded>
      <Check label="Maintenance: leave this time out of availability" name="maintenance" />
      <Field label="Why" name="comment" required />
      <Preview cluster={cluster} />
    </Dialog>
  );
}
