import pMap from 'p-map';
import { z } from 'zod';
import { parseJson } from '#kube';
import type { PooledClient } from '../connect/pooled-client.ts';

const REQUESTS_AT_ONCE = 8;
const MAX_GROUP_VERSIONS = 1000;
const MAX_RESOURCES = 20_000;
/** For all the answers of one discovery together. */
const MAX_BYTES = 16 * 2 ** 20;
const TIMEOUT_MS = 10_000;

/** A resource, or a subresource such as `pods/log`, that a cluster serves. */
export interface ServedResource {
  group: string;
  name: string;
  namespaced: boolean;
  verbs: string[];
}

export interface Discovery {
  resources: ServedResource[];
  /** False if a group did not answer, as when an aggregated API is down. */
  complete: boolean;
}

/** Lists the resources of one API group, or of all. */
export type Discover = (group?: string) => Promise<Discovery>;

const word = z.string().regex(/^[\w./-]{1,253}$/);
const groupsSchema = z.object({
  groups: z.array(z.object({ name: word, versions: z.array(z.object({ version: word })) })),
});
const resourcesSchema = z.object({
  resources: z.array(
    z.object({
      name: word,
      namespaced: z.boolean(),
      verbs: z.array(z.string()).max(32).catch([]),
    }),
  ),
});

/** Asks the cluster in the way that every version of Kubernetes answers: one group at a time. */
export async function discover(
  { pool, headers }: PooledClient,
  signal: AbortSignal,
  only?: string,
): Promise<Discovery> {
  let complete = true;
  let room = MAX_BYTES;

  async function download(path: string): Promise<string> {
    const { body } = await pool.fresh.request({
      method: 'GET',
      path: pool.basePath + path,
      headers: { ...headers, accept: 'application/json', 'user-agent': 'rollcall' },
      headersTimeout: TIMEOUT_MS,
      bodyTimeout: TIMEOUT_MS,
      signal,
    });
    const chunks: Buffer[] = [];
    const stream: AsyncIterable<Buffer> = body;
    for await (const chunk of stream) {
      if ((room -= chunk.length) < 0) return '';
      chunks.push(chunk);
    }
    return Buffer.concat(chunks).toString();
  }

  async function get<T>(schema: z.ZodType<T>, path: string): Promise<T | undefined> {
    const found = room < 0 ? undefined : parseJson(schema, await download(path).catch(() => ''));
    if (!found) complete = false;
    return found;
  }

  function capped<T>(items: T[], most: number): T[] {
    if (items.length > most) complete = false;
    return items.slice(0, most);
  }

  const named = only === '' ? [] : ((await get(groupsSchema, '/apis'))?.groups ?? []);
  const groupVersions = [
    { group: '', path: '/api/v1' },
    ...named.flatMap(({ name: group, versions }) =>
      versions.map(({ version }) => ({ group, path: `/apis/${group}/${version}` })),
    ),
  ].filter(({ group }) => group === (only ?? group));
  const lists = await pMap(
    capped(groupVersions, MAX_GROUP_VERSIONS),
    async ({ group, path }) =>
      (await get(resourcesSchema, path))?.resources.map((one) => ({ ...one, group })) ?? [],
    { concurrency: REQUESTS_AT_ONCE, signal },
  );
  // Several versions of a group serve the same resources.
  const distinct = new Map(lists.flat().map((one) => [`${one.group} ${one.name}`, one]));
  const resources = capped([...distinct.values()], MAX_RESOURCES);
  return { resources, complete };
}
