const SECONDS = { s: 1, m: 60, h: 3600, d: 86_400, y: 365 * 86_400 };
type Unit = keyof typeof SECONDS;

/** kubectl's steps: below each limit, an age has this unit and perhaps a smaller one. */
const steps: [limit: number, unit: Unit, smaller?: Unit][] = [
  [2 * SECONDS.m, 's'],
  [10 * SECONDS.m, 'm', 's'],
  [3 * SECONDS.h, 'm'],
  [8 * SECONDS.h, 'h', 'm'],
  [2 * SECONDS.d, 'h'],
  [8 * SECONDS.d, 'd', 'h'],
  [2 * SECONDS.y, 'd'],
  [8 * SECONDS.y, 'y', 'd'],
];

/** A length of time as kubectl prints an age. A negative one, from clock skew, is `0s`. */
export function formatSpan(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [, unit = 'y', smaller] = steps.find(([limit]) => seconds < limit) ?? [];
  const rest = smaller ? Math.floor((seconds % SECONDS[unit]) / SECONDS[smaller]) : 0;
  return `${Math.floor(seconds / SECONDS[unit])}${unit}${rest ? `${rest}${smaller}` : ''}`;
}

export const age = (time: string, now = Date.now()): string => formatSpan(now - Date.parse(time));

export function timeLeft(expires: string, now = Date.now()): string {
  const left = Date.parse(expires) - now;
  return left > 0 ? `in ${formatSpan(left)}` : 'expired';
}
