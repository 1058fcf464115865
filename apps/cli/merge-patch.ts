import { isRecord } from '#client';

/** The merge patch that turns one value into exactly another. */
export function patchBetween(from: unknown, to: unknown): unknown {
  if (!isRecord(from) || !isRecord(to)) return to;
  const old = new Map(Object.entries(from));
  return Object.fromEntries<unknown>([
    ...[...old.keys()].map((key) => [key, null] as const),
    ...Object.entries(to).map(([key, value]) => [key, patchBetween(old.get(key), value)] as const),
  ]);
}
