export function pick<Source, Key extends keyof Source>(
  source: Source,
  keys: Key[],
): Pick<Source, Key> {
  return Object.fromEntries(keys.map((key) => [key, source[key]])) as Pick<Source, Key>;
}
