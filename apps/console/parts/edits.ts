// Saving a form must not undo a change that somebody else made while it was open.
import { describeValue, fieldError, isRecord } from 'rollcall/client';

const entriesOf = (value: unknown): Map<string, unknown> =>
  new Map(Object.entries(isRecord(value) ? value : {}));
const isSame = (one: unknown, other: unknown): boolean =>
  JSON.stringify(one ?? null) === JSON.stringify(other ?? null);

/** A merge patch of only what differs. */
export function editsBetween<Patch extends object>(before: Patch, after: Patch): Patch {
  const [old, next] = [entriesOf(before), entriesOf(after)];
  const edits = [...new Set([...old.keys(), ...next.keys()])].flatMap((key) => {
    const [from, to] = [old.get(key), next.get(key)];
    if (isSame(from, to)) return [];
    return [[key, isRecord(from) && isRecord(to) ? editsBetween(from, to) : (to ?? null)]];
  });
  return Object.fromEntries(edits) as Patch;
}

/** Refuses edits of a value that has changed since it was `seen`, unless they agree with the `latest`. */
export function refuseConflicts(
  edits: object,
  seen: unknown,
  latest: unknown,
  path: string[] = [],
): void {
  for (const [key, value] of entriesOf(edits)) {
    const [then, now] = [entriesOf(seen).get(key), entriesOf(latest).get(key)];
    if (isRecord(value)) refuseConflicts(value, then, now, [...path, key]);
    else if (!isSame(then, now) && !isSame(value, now)) {
      const shown = Array.isArray(now) ? now.join(', ') || undefined : now;
      throw fieldError(
        [...path, key].join('.'),
        `Somebody else has changed this to ${describeValue(shown)} meanwhile. Cancel, and open the form again.`,
        'conflict',
      );
    }
  }
}
