import { useSyncExternalStore, type ReactNode } from 'react';
import { age, timeLeft, type ConditionStatus, type Health, type Labels } from 'rollcall/client';
import { href } from '../route.ts';

export type Tone = 'good' | 'bad' | 'unsure';

export const stateColours: Record<ConditionStatus, Tone> = {
  True: 'good',
  False: 'bad',
  Unknown: 'unsure',
};
export const readiness: Record<ConditionStatus, string> = {
  True: 'Ready',
  False: 'Not ready',
  Unknown: 'Unknown',
};

const shapes: Record<Tone, string> = {
  good: 'M3 8.5l3.5 3.5L13 4.5',
  bad: 'M4 4l8 8M12 4l-8 8',
  unsure: 'M8 3v6M8 12.5v.5',
};

/** Shows a status as an icon and text, so that it never depends on colour alone. */
export const Status = ({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode => (
  <span className={`status ${tone}`}>
    <svg viewBox="0 0 16 16" aria-hidden>
      <path d={shapes[tone]} />
    </svg>
    {children}
  </span>
);

const healthLooks: Record<Health, [Tone, string]> = {
  healthy: ['good', 'Healthy'],
  degraded: ['unsure', 'Degraded'],
  down: ['bad', 'Down'],
  unknown: ['unsure', 'Unknown'],
};

export function HealthStatus({ health }: { health: Health }): ReactNode {
  const [tone, text] = healthLooks[health];
  return <Status tone={tone}>{text}</Status>;
}

export const ConditionStatusText = ({ status }: { status: ConditionStatus }): ReactNode => (
  <Status tone={stateColours[status]}>{status}</Status>
);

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

export const fullTime = (time: string | number): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** How long ago a time was, or with `ahead` how far off it is. */
export function Age({ time, ahead = false }: { time: string; ahead?: boolean }): ReactNode {
  const moment = useNow();
  return (
    <time dateTime={time} title={fullTime(time)}>
      {ahead ? timeLeft(time, moment) : `${age(time, moment)} ago`}
    </time>
  );
}

export const ClusterLink = ({ name }: { name: string }): ReactNode => (
  <a className="name" href={href(`/clusters/${name}`)} title={name}>
    {name}
  </a>
);

export const LabelList = ({ labels }: { labels: Labels }): ReactNode =>
  Object.entries(labels).map(([key, value]) => (
    <span key={key} className="label">
      {value ? `${key}=${value}` : key}
    </span>
  ));

export const count = (value: number | null): string => value?.toLocaleString() ?? '–';
