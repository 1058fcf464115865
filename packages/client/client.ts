import type { z } from 'zod';
import {
  routes,
  type ClusterNamespaces,
  type NamespaceQuery,
  type RollcallEvent,
  type RouteName,
  type Routes,
  type SearchLine,
} from '#contract';
import { receiveSearch, type SearchOptions } from './search.ts';
import {
  CALL_TIMEOUT_MS,
  callJson,
  checkOptions,
  receive,
  send,
  type ClientOptions,
  type RequestParts,
} from './transport.ts';
import { followLog, type WatchOptions } from './watch.ts';

type JsonRouteName = {
  [Name in RouteName]: Routes[Name] extends { stream: string } ? never : Name;
}[RouteName];

/** What a route takes: the name in its path, its query, its body and its headers. */
export type RequestOf<Name extends RouteName, Route = Routes[Name]> = RequestParts &
  (Route extends { at: `${string}{name}${string}` } ? { name: string } : { name?: never }) &
  (Route extends { query: infer Query } ? { query?: z.input<Query> } : { query?: never }) &
  (Route extends { body: infer Body } ? { body: z.input<Body> } : { body?: never }) &
  (Route extends { headers: readonly (infer Header extends string)[] }
    ? { headers?: Partial<Record<Header, string>> }
    : { headers?: never });

export type ReplyOf<Name extends RouteName> = z.output<Routes[Name]['response']>;

/**
 * A client of Rollcall's REST API.
 *
 * @example
 * const client = new RollcallClient({ url: 'https://rollcall.example.com', token });
 * const { clusters } = await client.call('listClusters', { query: { selector: 'env=prod' } });
 * @throws RollcallError from the constructor, if the URL or the token is malformed
 */
export class RollcallClient {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    checkOptions(options);
    this.#options = options;
  }

  /** The token that it was made with, even if `freshToken` has given others since. */
  get token(): string {
    return this.#options.token;
  }

  /**
   * Calls a route by its name in the contract's table. After a 429 it retries up to 5 times.
   *
   * @example
   * await client.call('updateCluster', { name: 'prod', body: { labels: { tier: 'gold' } } });
   * @throws RollcallError with the server's code and detail, if the server refuses the call
   * @throws NoAnswerError if no answer arrives, in which case a change may or may not have been
   * made
   */
  async call<Name extends JsonRouteName>(
    name: Name,
    request: RequestOf<Name>,
  ): Promise<ReplyOf<Name>> {
    return callJson(this.#options, routes[name], request);
  }

  /**
   * Follows the log from `after`, or from now. It reconnects by itself, and neither misses nor
   * repeats an event.
   *
   * @example
   * for await (const event of client.watch({ cluster: 'prod' })) console.log(event.type);
   * @throws RollcallError if a retry cannot help, as with a revoked token or `position_gone`
   * @throws NoAnswerError if `after` is not given and the server cannot be reached at the start
   */
  async *watch(options: WatchOptions = {}): AsyncGenerator<RollcallEvent> {
    // "Now" is fixed first, so that a connection lost before the first event loses nothing.
    const after = options.after ?? (await this.lastPosition());
    yield* followLog(this.#options, { ...options, after });
  }

  /**
   * Asks clusters for objects now, and yields results, errors and progress as they come. The result
   * is whole only if `done.answered` equals `done.asked` in the last line.
   *
   * @example
   * for await (const line of client.search({ resource: 'pods', image: 'log4j' }))
   *   if ('object' in line) console.log(line.cluster, line.object.metadata.name);
   * @throws RollcallError if Rollcall refuses the search
   * @throws NoAnswerError if the search is cut off before its last line
   */
  search(options: SearchOptions): AsyncGenerator<SearchLine> {
    return receiveSearch(this.#options, options);
  }

  /** The position of the org's newest event. */
  async lastPosition(): Promise<number> {
    const { events } = await this.call('listEvents', { query: { order: 'desc', limit: 1 } });
    return events[0]?.position ?? 0;
  }

  /** A kubeconfig for the fleet, in YAML. It holds this client's token. */
  async kubeconfig(query: { selector?: string } = {}): Promise<string> {
    const signal = AbortSignal.timeout(CALL_TIMEOUT_MS);
    return (await send(this.#options, routes.getKubeconfig, { query, signal })).text();
  }

  /** The log as JSON Lines, byte for byte as it was hashed. */
  exportAudit(): AsyncGenerator<Uint8Array> {
    return receive(this.#options, routes.exportAudit, {});
  }
}

/**
 * Asks clusters for their namespaces now. One that fails has an `error` in its own row.
 *
 * @example
 * const rows = await listClustersNamespaces(client, { selector: 'env=prod' });
 * for (const { name, namespaces, error } of rows) console.log(name, namespaces ?? error);
 * @throws RollcallError if Rollcall refuses the call or does not answer
 */
export async function listClustersNamespaces(
  client: RollcallClient,
  query: NamespaceQuery = {},
): Promise<ClusterNamespaces[]> {
  return (await client.call('listNamespaces', { query })).clusters;
}
