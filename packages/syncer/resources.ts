import { z } from 'zod';
import { call, exchange, expectShape, parseJson } from './exchange.ts';
import type { KubeObject } from './objects.ts';
import {
  ApiError,
  hasCode,
  NotServed,
  senderOf,
  type ClusterClient,
  type Request,
  type Send,
} from './send.ts';

export interface ResourceType {
  /** The API version. Of several, the first that the cluster serves is used. */
  apiVersion: string | string[];
  kind: string;
}

export interface Selection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

const PAGE_SIZE = 500;
const MAX_OBJECTS = 100_000;
const WATCH_SECONDS = 120;

// A name that is safe in a URL path. A dot segment, a slash or an escape could lead elsewhere.
const segmentSchema = z.string().regex(/^(?!\.\.?$)[^/%]+$/);
const textsSchema = z.record(z.string(), z.string()).optional();
const objectSchema = z.looseObject({
  metadata: z.looseObject({
    name: segmentSchema,
    namespace: segmentSchema.optional(),
    labels: textsSchema,
    annotations: textsSchema,
  }),
});
const versionSchema = z.object({ resourceVersion: z.string(), continue: z.string().optional() });
const listSchema = z.object({ metadata: versionSchema, items: z.array(objectSchema) });
const eventSchema = z.object({
  type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK', 'ERROR']),
  object: z.looseObject({ code: z.unknown().optional(), metadata: z.unknown() }),
});
const discoverySchema = z.object({
  resources: z.array(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean() })),
});

export function checkCount(count: number): void {
  if (count > MAX_OBJECTS) throw new Error(`There are over ${MAX_OBJECTS} objects. Select fewer.`);
}

function undefinedIfMissing(error: unknown): undefined {
  if (hasCode(error, 404)) return undefined;
  throw error;
}

/** The objects of one type in one cluster. */
export class Resources {
  readonly type: { apiVersion: string; kind: string };
  readonly namespaced: boolean;
  readonly hasStatus: boolean;
  readonly #send: Send;
  readonly #root: string;
  readonly #plural: string;

  static async discover(
    client: ClusterClient,
    wanted: ResourceType,
    signal: AbortSignal,
  ): Promise<Resources> {
    const send = senderOf(client);
    const versions = [wanted.apiVersion].flat();
    for (const apiVersion of versions) {
      const path = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
      const { resources = [] } =
        (await call(send, { method: 'GET', path, signal }, discoverySchema).catch(
          undefinedIfMissing,
        )) ?? {};
      const found = resources.find(
        ({ name, kind }) => kind === wanted.kind && /^[a-z\d-]+$/.test(name),
      );
      const hasStatus = resources.some(({ name }) => name === `${found?.name}/status`);
      if (found) return new Resources(send, path, { ...found, apiVersion, hasStatus });
    }
    throw new NotServed(
      `The cluster serves no ${wanted.kind} in ${versions.join(' or ')}. Check both, or install its CRD.`,
    );
  }

  private constructor(
    send: Send,
    root: string,
    found: {
      apiVersion: string;
      kind: string;
      name: string;
      namespaced: boolean;
      hasStatus: boolean;
    },
  ) {
    this.#send = send;
    this.#root = root;
    this.#plural = found.name;
    this.type = { apiVersion: found.apiVersion, kind: found.kind };
    this.namespaced = found.namespaced;
    this.hasStatus = found.hasStatus;
  }

  #path(namespace: string | undefined, ...rest: string[]): string {
    if (namespace && !this.namespaced)
      throw new Error(`A ${this.type.kind} has no namespace. Leave it out.`);
    const parts = [...(namespace ? ['namespaces', namespace] : []), this.#plural, ...rest];
    return [this.#root, ...parts.map(encodeURIComponent)].join('/');
  }

  #query({ namespace, ...selectors }: Selection, more: Record<string, string>): string {
    const given = Object.entries({ ...selectors, ...more }).filter(([, value]) => value);
    return `${this.#path(namespace)}?${String(new URLSearchParams(given))}`;
  }

  #call(
    method: Request['method'],
    path: string,
    signal: AbortSignal,
    body?: object,
  ): Promise<KubeObject> {
    return call(
      this.#send,
      { method, path, signal, body: body && JSON.stringify(body) },
      objectSchema,
    );
  }

  /** Lists every page. If one fails, it throws and returns no partial list. */
  async list(
    selection: Selection,
    signal: AbortSignal,
  ): Promise<{ objects: KubeObject[]; version: string }> {
    const objects: KubeObject[] = [];
    for (let from = '', pages = 1; ; pages += 1) {
      const path = this.#query(selection, { limit: String(PAGE_SIZE), continue: from });
      const { items, metadata } = await call(
        this.#send,
        { method: 'GET', path, signal },
        listSchema,
      );
      for (const item of items) objects.push({ ...this.type, ...item });
      checkCount(Math.max(objects.length, pages));
      if (!metadata.continue) return { objects, version: metadata.resourceVersion };
      from = metadata.continue;
    }
  }

  /** Changes after a version, for a couple of minutes. One with no `object` is a bookmark. */
  async *watch(
    selection: Selection,
    resourceVersion: string,
    signal: AbortSignal,
  ): AsyncGenerator<{ version: string; object?: KubeObject; deleted: boolean }> {
    const path = this.#query(selection, {
      watch: 'true',
      allowWatchBookmarks: 'true',
      timeoutSeconds: String(WATCH_SECONDS),
      resourceVersion,
    });
    const options = { byLine: true, timeoutMs: (WATCH_SECONDS + 15) * 1000 };
    for await (const line of exchange(this.#send, { method: 'GET', path, signal }, options)) {
      const { type, object } = expectShape(eventSchema, parseJson(line));
      if (type === 'ERROR')
        throw new ApiError(Number(object.code), `The watch ended with ${Number(object.code)}.`);
      yield {
        version: expectShape(versionSchema, object.metadata).resourceVersion,
        object: type === 'BOOKMARK' ? undefined : expectShape(objectSchema, object),
        deleted: type === 'DELETED',
      };
    }
  }

  get({ metadata }: KubeObject, signal: AbortSignal): Promise<KubeObject | undefined> {
    return this.#call('GET', this.#path(metadata.namespace, metadata.name), signal).catch(
      undefinedIfMissing,
    );
  }

  create(object: KubeObject, signal: AbortSignal): Promise<KubeObject> {
    return this.#call('POST', this.#path(object.metadata.namespace), signal, object);
  }

  replace(
    object: KubeObject,
    signal: AbortSignal,
    ...subresource: 'status'[]
  ): Promise<KubeObject> {
    const { namespace, name } = object.metadata;
    return this.#call('PUT', this.#path(namespace, name, ...subresource), signal, object);
  }

  /** Deletes the object only as it was read, so not one that has taken its name since. */
  async delete({ metadata }: KubeObject, signal: AbortSignal): Promise<void> {
    const { namespace, name, uid, resourceVersion } = metadata;
    const body = JSON.stringify({ preconditions: { uid, resourceVersion } });
    const request = { method: 'DELETE', path: this.#path(namespace, name), body, signal } as const;
    await call(this.#send, request, z.object({})).catch(undefinedIfMissing);
  }

  async hasNamespace(name: string, signal: AbortSignal): Promise<boolean> {
    const path = `/api/v1/namespaces/${encodeURIComponent(name)}`;
    return (await this.#call('GET', path, signal).catch(undefinedIfMissing)) !== undefined;
  }
}
