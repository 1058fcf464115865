import type { ReactNode } from 'react';
import type { ConditionStatus, Health, Labels } from 'rollcall/client';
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

const healthLooks: Record<Health | 'expiring', [Tone, string]> = {
  healthy: ['good', 'Healthy'],
  degraded: ['unsure', 'Degraded'],
  expiring: ['unsure', 'Expiring'],
  down: ['bad', 'Down'],
  unknown: ['unsure', 'Unknown'],
};

export function HealthStatus({ health }: { health: keyof typeof healthLooks }): ReactNode {
  const [tone, text] = healthLooks[health];
  return <Status tone={tone}>{text}</Status>;
}

export const ConditionStatusText = ({ status }: { status: ConditionStatus }): ReactNode => (
  <Status tone={stateColours[status]}>{status}</Status>
);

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

export const counted = (value: number, noun: string): string =>
  `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
