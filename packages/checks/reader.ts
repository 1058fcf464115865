import type { z } from 'zod';
import {
  type ClusterRequest,
  type Failure,
  failureOfReply,
  listOf,
  type Outcome,
  type Page,
  parseJson,
  type Reply,
} from '#kube';
import { CannotJudge, type Denial, type Resource } from './check.ts';
import type { ReplyCache } from './reply-cache.ts';

/** Sends one request to the cluster that is being checked. */
export type Send = (request: ClusterRequest) => Promise<Outcome<{ reply: Reply }>>;

export interface ReadOptions {
  query?: Record<string, string>;
  accept?: string;
  maxBytes?: number;
  /** The server's cache may answer. That spares etcd, but the cache ignores `limit`. */
  cached?: boolean;
  /** The schema reduces the reply to a little JSON, which is kept for as long as the reply stays the same. */
  reduced?: boolean;
  /** Read it although it lies outside the cluster's namespace bound. */
  ignoresBound?: boolean;
}

const MAX_REPLY_BYTES = 16 * 2 ** 20;
const MAX_REQUESTS = 1000;
const PAGE_SIZE = 200;
const MAX_KEPT = 10_000;
const DENIED_USER = /User \\"([\w@][\w:@./-]{0,252})\\" cannot/;

/** Failures of one request. Any other is the connection's, and would meet each later request too. */
const OWN_FAILURES: Failure['reason'][] = ['Timeout', 'UnexpectedResponse'];

/** A list of which only what `keep` takes from each item stays. */
export const keptFrom = <Item, Kept>(
  item: z.ZodType<Item>,
  keep: (item: Item) => Kept[],
): z.ZodType<Page & { items: Kept[] }> =>
  listOf(item).transform(({ metadata, items }) => ({ metadata, items: items.flatMap(keep) }));

export interface ReaderOptions {
  /** Whether the server's cache may answer. */
  useCache: boolean;
  replies?: ReplyCache;
}

export class Denied extends Error {
  readonly denial: Denial;

  constructor(denial: Denial) {
    super('The cluster refused a request');
    this.denial = denial;
  }
}

/** A resource's name in RBAC and for kubectl, such as `deployments.apps`. */
export const qualifiedName = ({ apiVersion, plural }: Resource): string =>
  [plural, ...apiVersion.split('/').slice(0, -1)].join('.');

function pathOf({ apiVersion, plural, namespace, name }: Resource): string {
  const rest = [...(namespace ? ['namespaces', namespace] : []), plural, name ?? ''];
  const root = apiVersion.includes('/') ? '/apis' : '/api';
  return [root, apiVersion, ...rest.filter(Boolean).map(encodeURIComponent)].join('/');
}

/**
 * Reads objects for the checks of one look, and only ever with GET. It holds the cluster's
 * namespace bound. Each method throws Denied or CannotJudge if it cannot answer.
 */
export class Reader {
  /** The namespaces to which the cluster is bounded. Empty for all. */
  readonly bound: string[];
  readonly #send: Send;
  readonly #options: ReaderOptions;
  readonly #shared = new Map<unknown, Promise<unknown>>();
  #requests = 0;
  #connectionFailure: Failure | undefined;

  constructor(send: Send, bound: string[], options: ReaderOptions) {
    this.#send = send;
    this.bound = bound;
    this.#options = options;
    options.replies?.startLook();
  }

  /** Why the cluster could not be asked at all, if so. */
  get connectionFailure(): Failure | undefined {
    return this.#connectionFailure;
  }

  /** Runs `read` once for all the checks of this look. */
  once<T>(read: (reader: Reader) => Promise<T>): Promise<T> {
    const result = (this.#shared.get(read) as Promise<T> | undefined) ?? read(this);
    this.#shared.set(read, result);
    return result;
  }

  /** The reply to one request, or undefined if there is no such thing. An empty `plural` is discovery. */
  async get<T>(
    resource: Resource,
    schema: z.ZodType<T>,
    options: ReadOptions = {},
  ): Promise<T | undefined> {
    if (!options.ignoresBound) this.checkBound(resource);
    const what = resource.plural ? qualifiedName(resource) : resource.apiVersion;
    const cannot = (cause: string) =>
      new CannotJudge('CheckError', `Reading ${what} failed. ${cause}.`);
    if (++this.#requests > MAX_REQUESTS) throw cannot(`A look may make ${MAX_REQUESTS} requests`);

    const request = this.#requestFor(resource, options);
    const outcome = this.#connectionFailure ?? (await this.#send(request));
    if (outcome.reason !== 'Healthy') {
      if (!OWN_FAILURES.includes(outcome.reason)) this.#connectionFailure = outcome;
      throw cannot(outcome.message.replace(/\.$/, ''));
    }
    const { reply } = outcome;
    const { status } = reply;
    if (status === 404) return undefined;
    if (status === 403 && resource.plural) {
      const user = DENIED_USER.exec(reply.body)?.[1];
      throw new Denied({ verb: resource.name ? 'get' : 'list', resource, user });
    }
    const parse = () => (status === 200 ? parseJson(schema, reply.body) : undefined);
    const replies = options.reduced && status === 200 ? this.#options.replies : undefined;
    const value = replies ? replies.get(request.path, reply.chunks, parse) : parse();
    if (value === undefined) throw cannot(failureOfReply('The cluster', reply).message);
    return value;
  }

  /** A list, one page at a time. */
  async *pages<T extends Page>(
    resource: Resource,
    schema: z.ZodType<T>,
    options: ReadOptions = {},
  ): AsyncGenerator<T> {
    const query = { limit: String(PAGE_SIZE), ...options.query };
    let page = await this.get(resource, schema, { ...options, query });
    while (page) {
      yield page;
      const next = page.metadata?.continue;
      if (!next) return;
      const rest = { ...options, query: { ...query, continue: next }, cached: false };
      page = await this.get(resource, schema, rest);
    }
    throw new CannotJudge('NotApplicable', `The cluster serves no ${qualifiedName(resource)}.`);
  }

  /** All pages of a `keptFrom` list, which the server's cache may give. */
  async collect<Kept>(
    resource: Resource,
    schema: z.ZodType<Page & { items: Kept[] }>,
    query?: ReadOptions['query'],
  ): Promise<Kept[]> {
    let kept: Kept[] = [];
    for await (const { items } of this.pages(resource, schema, {
      query,
      cached: true,
      reduced: true,
    })) {
      kept = kept.concat(items);
      if (kept.length > MAX_KEPT) {
        const message = `The cluster has over ${MAX_KEPT} ${qualifiedName(resource)} to check.`;
        throw new CannotJudge('CheckError', message);
      }
    }
    return kept;
  }

  #requestFor(resource: Resource, options: ReadOptions): ClusterRequest {
    const { accept, maxBytes = MAX_REPLY_BYTES, cached } = options;
    const query = new URLSearchParams(options.query);
    if (cached && this.#options.useCache) query.set('resourceVersion', '0');
    const path = pathOf(resource) + (query.size > 0 ? `?${query.toString()}` : '');
    return { path, accept, maxBytes };
  }

  checkBound({ plural, namespace = '' }: Omit<Resource, 'apiVersion'>): void {
    if (!plural || this.bound.length === 0 || this.bound.includes(namespace)) return;
    throw new CannotJudge(
      'NotApplicable',
      'This check reads outside the namespaces to which the cluster is bounded.',
    );
  }
}
