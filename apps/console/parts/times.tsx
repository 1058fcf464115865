// The console shows every time in the browser's own zone.
import { createContext, use, useSyncExternalStore, type ReactNode } from 'react';
import { age, timeLeft } from 'rollcall/client';

const tickers = new Set<() => void>();
let now = Date.now();
setInterval(() => {
  now = Date.now();
  tickers.forEach((tick) => tick());
}, 1000);

function subscribe(tick: () => void): () => void {
  tickers.add(tick);
  return () => tickers.delete(tick);
}

export const useNow = (): number => useSyncExternalStore(subscribe, () => now);

/** The past moment that a page shows, if it does not show the present. */
export const PastContext = createContext<number | undefined>(undefined);

export const localZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const fullTime = (time: string | number): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** A text from the server, whose times are in UTC, with local ones in their place. */
export const withLocalTimes = (text: string): string =>
  text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g, (time) =>
    Number.isNaN(Date.parse(time)) ? time : fullTime(time),
  );

/** A time to the minute, as the value of a `datetime-local` input. Empty if it is no time. */
export function toLocalInput(time?: string | number | null): string {
  const date = new Date(time ?? NaN);
  return new Date(+date - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? '';
}

/** How long ago a time was, or with `ahead` how far off it is. */
export function Age({ time, ahead = false }: { time: string; ahead?: boolean }): ReactNode {
  const present = useNow();
  const past = use(PastContext);
  const moment = past ?? present;
  return (
    <time dateTime={time} title={fullTime(time)}>
      {ahead ? timeLeft(time, moment) : `${age(time, moment)} ${past ? 'before' : 'ago'}`}
    </time>
  );
}
