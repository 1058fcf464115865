/** Runs a search to its end: its lines by kind, and each object as `cluster/namespace/name`. */
export async function search({ url, token }, query: string) {
  const response = await fetch(`${url}/v1/search?${query}`, {
    headers: { authorization: `Bearer ${token}` },
  });
  const lines = (await response.text())
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const objects = lines.filter(({ object }) => object);
  return {
    lines,
    found: objects
      .map(({ cluster, object: { metadata } }) =>
        [cluster, metadata.namespace, metadata.name].filter(Boolean).join('/'),
      )
      .sort(),
    errors: Object.fromEntries(
      lines.filter(({ error }) => error).map(({ cluster, error }) => [cluster, error]),
    ),
    done: lines.at(-1).done,
  };
}
