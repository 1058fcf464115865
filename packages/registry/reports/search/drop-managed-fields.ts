/** Inside a JSON string the quote would be escaped, so this is always the start of a member. */
const START = Buffer.from('managedFields":[');
const CLOSE = ']'.charCodeAt(0);

/**
 * A JSON text with every `managedFields` emptied. They are most of a table's bytes, are never
 * shown, and would take most of a search's time to parse. Each is cut up to its first `]`. In the
 * rare one that has another within it, that leaves text which is not JSON.
 */
export function dropManagedFields(json: Buffer): string {
  const kept: string[] = [];
  let from = 0;
  for (let found; (found = json.indexOf(START, from)) >= 0;) {
    const end = json.indexOf(CLOSE, found);
    if (end < 0) break;
    kept.push(json.toString('utf8', from, found + START.length));
    from = end;
  }
  return kept.join('') + json.toString('utf8', from);
}
