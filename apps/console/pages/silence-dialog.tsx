import { useMutation, useQuery } from '@tanstack/react-query';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import {
  conditionTypes,
  customCheckType,
  formatInZone,
  formatSpan,
  parseDuration,
  type RequestOf,
  type Silence,
} from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import { Choice, Field, type Fields, fieldsOf } from '../parts/fields.tsx';
import { count } from '../parts/values.tsx';
import { useSession } from '../session.ts';

const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];
const REPEATS: [string, string][] = [
  ['', 'No'],
  ['*', 'Every day'],
  ...WEEKDAYS.map((day): [string, string] => [day.slice(0, 3).toUpperCase(), `Every ${day}`]),
  ['cron', 'By a cron expression'],
];

function cronOf(field: Fields): string {
  const [hour, minute] = field('at').split(':').map(Number);
  return field('repeats') === 'cron' ? field('cron') : `${minute} ${hour} * * ${field('repeats')}`;
}

function requestOf(field: Fields, cluster?: string): RequestOf<'createSilence'>['body'] {
  const when = field('repeats')
    ? {
        schedule: { cron: cronOf(field), duration: field('duration'), timeZone: field('timeZone') },
      }
    : { until: new Date(Date.now() + parseDuration(field('for'))).toISOString() };
  // Each ticked box has its type as its name.
  const conditions = field('types').split(' ').filter(field);
  return {
    cluster,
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
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const zones = [...new Set([timeZone, 'UTC', ...Intl.supportedValuesOf('timeZone')])];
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
        <Choice
          label="For"
          name="for"
          defaultValue="2h"
          options={['30m', '2h', '8h', '1d', '7d']}
        />
      ) : (
        <>
          <div className="pair">
            {repeats === 'cron' ? (
              <Field
                key="cron"
                label="Cron expression"
                name="cron"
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
            <Field label="Lasts" name="duration" defaultValue="2h" required />
          </div>
          <Choice label="Time zone" name="timeZone" options={zones} />
        </>
      )}
    </>
  );
}

function Conditions(): ReactNode {
  const { client } = useSession();
  const { data } = useQuery({ queryKey: ['checks'], queryFn: () => client.call('listChecks', {}) });
  const types = [
    ...conditionTypes,
    ...(data?.checks ?? []).map(({ name }) => customCheckType(name)),
  ];
  return (
    <details>
      <summary>Only some conditions</summary>
      <input type="hidden" name="types" value={types.join(' ')} />
      {types.map((type) => (
        <label key={type} className="check">
          <input type="checkbox" name={type} /> {type}
        </label>
      ))}
    </details>
  );
}

const PREVIEW_DELAY_MS = 300;

/** Says what the form would cover, and when, as it is filled in. */
function Preview({ cluster }: { cluster?: string }): ReactNode {
  const { client } = useSession();
  const place = useRef<HTMLDivElement>(null);
  const { mutate, data, error } = useMutation({
    mutationFn: (field: Fields) =>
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
      {error?.message ??
        (data
          ? `It covers ${count(data.clusters)} ${data.clusters === 1 ? 'cluster' : 'clusters'}.`
          : 'Counting clusters…')}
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
        <Field
          label="Label selector; empty silences everything"
          name="selector"
          placeholder="region=eu"
        />
      )}
      <When />
      <Conditions />
      <label className="check">
        <input type="checkbox" name="maintenance" /> Maintenance: leave this time out of
        availability
      </label>
      <Field label="Why" name="comment" required />
      <Preview cluster={cluster} />
    </Dialog>
  );
}
