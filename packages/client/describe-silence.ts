import { NO_END, type SilenceState } from '#contract';

/** The clusters that a silence is for. `all` is the word for one that names none. */
export const describeCoverage = (
  { cluster, selector }: Partial<SilenceState>,
  all = 'everything',
): string => [cluster, selector].filter(Boolean).join(', ') || all;

/** As much of a silence's id as finds its events. */
export const shortSilenceId = ({ id }: Pick<SilenceState, 'id'>): string => id.slice(0, 8);

/** Such as `0 2 * * SUN Europe/Berlin for 2h`. Undefined for a silence that does not recur. */
export const describeSchedule = ({ schedule }: SilenceState): string | undefined =>
  schedule && `${schedule.cron} ${schedule.timeZone} for ${schedule.duration}`;

export function describeSilence(silence: SilenceState): string {
  const { conditions, schedule, until, maintenance, comment } = silence;
  const parts = [
    describeCoverage(silence, 'Everything'),
    conditions && `(${conditions.join(', ')})`,
    schedule && `at ${describeSchedule(silence)}`,
    until !== NO_END && `until ${until}`,
    maintenance && 'as maintenance',
  ];
  return `${parts.filter(Boolean).join(' ')}: ${comment}`;
}

/** A time as the clocks of a schedule's zone show it, such as `Sun, 28 Mar 2027, 03:00 CEST`. */
export const formatInZone = (time: string, timeZone: string): string =>
  new Date(time).toLocaleString('en-GB', {
    timeZone,
    timeZoneName: 'short',
    weekday: 'short',
    day: 'numeric',
    month: 'short',
    year: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
  });
