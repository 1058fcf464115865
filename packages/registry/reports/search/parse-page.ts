import { z } from 'zod';
import { age, type SearchLine, type SearchQuery, type TableRow } from '#contract';
import { pageSchema, parseJson } from '#kube';
import { dropManagedFields } from './drop-managed-fields.ts';
import type { ResourceType } from './resolve-resource.ts';

/** The cluster's own columns, or else the objects, as kubectl asks. */
export const TABLE = 'application/json;as=Table;v=v1;g=meta.k8s.io,application/json';

interface Named {
  metadata: { name: string; namespace?: string; creationTimestamp?: unknown };
}

/** Checks an object's name by hand and keeps the object as it is, since a schema would copy it. */
const objectSchema = z.custom<Named>((value) => {
  const { name, namespace = '' } = (value as Partial<Named> | null | undefined)?.metadata ?? {};
  return typeof name === 'string' && typeof namespace === 'string';
});

const tableSchema = pageSchema.extend({
  kind: z.literal('Table'),
  columnDefinitions: z
    .array(z.object({ name: z.string().max(253), priority: z.number().default(0) }))
    .max(100),
  rows: z
    .array(z.object({ cells: z.custom<unknown[]>(Array.isArray), object: objectSchema }))
    .nullable(),
});
const listSchema = pageSchema.extend({ items: z.array(objectSchema).nullable() });
const oneSchema = objectSchema.transform((object) => ({ metadata: undefined, items: [object] }));

const tableOrListSchema = z.union([tableSchema, listSchema]);
const tableOrOneSchema = z.union([tableSchema, oneSchema]);

const IMAGE_KEYS = ['image', 'images', 'imageID'];
/** These hold a copy of the object, or a user's data. */
const SKIPPED_KEYS = ['metadata', 'data'];

/** Looks in every field for images, so that any kind's pod template is found, wherever it lies. */
function hasImage(object: object, text: string): boolean {
  const open: [value: unknown, isImage: boolean][] = [[object, false]];
  for (let next = open.pop(); next; next = open.pop()) {
    const [value, isImage] = next;
    if (typeof value === 'string' && isImage && value.toLowerCase().includes(text)) return true;
    if (typeof value !== 'object' || value === null) continue;
    for (const [key, inner] of Object.entries(value)) {
      if (!SKIPPED_KEYS.includes(key)) open.push([inner, isImage || IMAGE_KEYS.includes(key)]);
    }
  }
  return false;
}

function cellOf(value: unknown = null): TableRow['cells'][number] {
  if (value === null || typeof value === 'string' || typeof value === 'number') return value;
  return JSON.stringify(value);
}

type Table = Pick<z.infer<typeof tableSchema>, 'columnDefinitions' | 'rows'>;

/** What kubectl shows of objects whose server gives no columns. */
const plainTable = (objects: Named[]): Table => ({
  columnDefinitions: ['Name', 'Age'].map((name) => ({ name, priority: 0 })),
  rows: objects.map((object) => {
    const { name, creationTimestamp: created } = object.metadata;
    return { object, cells: [name, typeof created === 'string' ? age(created) : null] };
  }),
});

function select(
  { columnDefinitions, rows }: Table,
  wide: boolean,
  matches: (object: Named) => boolean,
) {
  const shown = [...columnDefinitions.entries()].filter(
    ([, { priority }]) => wide || priority === 0,
  );
  const names = shown.map(([, { name }]) => name);
  return {
    // Callers match columns by name, and a custom resource may repeat one.
    columns: names.map((name, at) => (names.indexOf(name) < at ? `${name} ${at + 1}` : name)),
    rows: (rows ?? [])
      .filter(({ object }) => matches(object))
      .map(({ object: { metadata }, cells }) => ({
        name: metadata.name,
        namespace: metadata.namespace,
        cells: shown.map(([index]) => cellOf(cells[index])),
      })),
  };
}

export const toLines = (lines: SearchLine[]): string =>
  lines.map((line) => `${JSON.stringify(line)}\n`).join('');

/** What a reply was asked for. */
interface Asked {
  cluster: string;
  type: ResourceType;
  query: SearchQuery;
  /** Whether it is one object, and not a list. */
  isOne: boolean;
}

/** A reply's results as JSON Lines, and the token of the next page. Undefined if it cannot be read. */
export function parsePage(
  body: Buffer,
  { cluster, type: { apiVersion, kind }, query: { columns, image }, isOne }: Asked,
): { lines: string; next?: string } | undefined {
  const schema = isOne ? tableOrOneSchema : tableOrListSchema;
  const page =
    (columns && parseJson(schema, dropManagedFields(body))) ?? parseJson(schema, body.toString());
  if (!page) return undefined;
  const text = image?.toLowerCase();
  const matches = (object: Named): boolean => text === undefined || hasImage(object, text);
  const next = page.metadata?.continue || undefined;
  try {
    if (columns) {
      const whole = 'rows' in page ? page : plainTable(page.items ?? []);
      const table = { apiVersion, kind, ...select(whole, columns === 'wide', matches) };
      return { lines: toLines(table.rows.length > 0 ? [{ cluster, table }] : []), next };
    }
    if ('rows' in page) return undefined;
    // The items of a list do not state their type.
    const objects = (page.items ?? []).filter(matches).map((one) => ({ apiVersion, kind, ...one }));
    return { lines: toLines(objects.map((object) => ({ cluster, object }))), next };
  } catch {
    // JSON.stringify gives up on nesting that JSON.parse takes.
    return undefined;
  }
}
