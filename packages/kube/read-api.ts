// Plain JSON and a schema. client-node's typed clients take several times the CPU for a list of nodes.
import { z } from 'zod';
import type { Requester } from './cluster-client.ts';
import { FailureError, failureOfReply } from './outcome.ts';
import { parseJson } from './parse-json.ts';

const MAX_REPLY_BYTES = 32 * 2 ** 20;
const MAX_PAGES = 400;

/** The credential may not read this, or the cluster does not serve it. */
export class NotVisible extends Error {
  readonly missing: boolean;

  constructor(status: 403 | 404) {
    super();
    this.missing = status === 404;
  }
}

/** A client, and how long each of its requests may take. */
export interface Source {
  client: Requester;
  timeoutMs: number;
}

export const pageSchema = z.object({
  metadata: z.object({ continue: z.string().optional() }).optional(),
});
export type Page = z.infer<typeof pageSchema>;

export const listOf = <Item>(item: z.ZodType<Item>): z.ZodType<Page & { items: Item[] }> =>
  pageSchema.extend({ items: z.array(item) });

/** @throws NotVisible or FailureError */
export async function readObject<T>(
  { client, timeoutMs }: Source,
  path: string,
  schema: z.ZodType<T>,
  search = '',
): Promise<T> {
  const outcome = await client.request(
    { path: path + search, maxBytes: MAX_REPLY_BYTES },
    timeoutMs,
  );
  if (outcome.reason !== 'Healthy') throw new FailureError(outcome);
  const { reply } = outcome;
  if (reply.status === 403 || reply.status === 404) throw new NotVisible(reply.status);
  const value = reply.status === 200 ? parseJson(schema, reply.body) : undefined;
  if (value === undefined) throw new FailureError(failureOfReply(path, reply));
  return value;
}

/** Holds one page at a time, and ends even if the server's pages do not. */
export async function* readItems<Item>(
  source: Source,
  path: string,
  schema: z.ZodType<Page & { items: Item[] }>,
  pageSize: number,
): AsyncGenerator<Item> {
  const query = new URLSearchParams({ limit: String(pageSize) });
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const { items, metadata } = await readObject(source, path, schema, `?${query.toString()}`);
    yield* items;
    if (!metadata?.continue) return;
    if (metadata.continue === query.get('continue')) break;
    query.set('continue', metadata.continue);
  }
  const message = 'The cluster answered a list whose pages do not end';
  throw new FailureError({ reason: 'UnexpectedResponse', message });
}
