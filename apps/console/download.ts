import { csvOptions } from 'rollcall/client';

/** Has the browser download a file. */
export function save(name: string, parts: BlobPart[]): void {
  const url = URL.createObjectURL(new Blob(parts));
  Object.assign(document.createElement('a'), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export async function saveCsv<Item>(
  name: string,
  columns: Record<string, (item: Item) => unknown>,
  items: Item[],
): Promise<void> {
  const { stringify } = await import('csv-stringify/browser/esm/sync');
  const rows = items.map((item) => Object.values(columns).map((cellOf) => cellOf(item)));
  save(name, [stringify([Object.keys(columns), ...rows], csvOptions)]);
}
