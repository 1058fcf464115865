/** One value that differs. A side on which it is absent is left out. */
export interface Difference {
  field: string;
  from?: unknown;
  to?: unknown;
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Compares objects key by key, and anything else whole. */
export function differences(from: unknown, to: unknown, path: string[] = []): Difference[] {
  if (JSON.stringify(from) === JSON.stringify(to)) return [];
  const [before, after] = [from ?? {}, to ?? {}];
  if (!isRecord(before) || !isRecord(after)) return [{ field: path.join('.'), from, to }];

  const [old, next] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...next.keys(), ...old.keys()])].flatMap((key) =>
    differences(old.get(key), next.get(key), [...path, key]),
  );
}

export function describeValue(value: unknown): string {
  if (value === undefined || value === null) return '<none>';
  return typeof value === 'string' && value !== '' ? value : JSON.stringify(value);
}

export const describeDifference = ({ field, from, to }: Difference): string =>
  `${field}: ${describeValue(from)} -> ${describeValue(to)}`;
