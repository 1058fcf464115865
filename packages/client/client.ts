import type { z } from 'zod';
import {
  routes,
  type ClusterNamespaces,
  type NamespaceQuery,
  type RollcallEvent,
  type RouteName,
  type Routes,
} from '#contract';
import {
  checkOptions,
  noAnswer,
  receive,
  send,
  trusted,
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

const CALL_TIMEOUT_MS = 120_000;

/** The REST API. A refusal throws RollcallError with the server's code and detail. */
export class RollcallClient {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    checkOptions(options);
    this.#options = options;
  }

  get token(): string {
    return this.#options.token;
  }

  /** Calls a route by its name in the contract's table. */
  async call<Name extends JsonRouteName>(
    name: Name,
    request: RequestOf<Name>,
  ): Promise<ReplyOf<Name>> {
    const signal = request.signal ?? AbortSignal.timeout(CALL_TIMEOUT_MS);
    const response = await send(this.#options, routes[name], { ...request, signal });
    try {
      return trusted(await response.json());
    } catch (error) {
      throw noAnswer(this.#options.url, error);
    }
  }

  /**
   * Follows the log from `after`, or from now, missing and repeating nothing. It reconnects by
   * itself, and throws only what no retry can mend, such as a revoked token or `position_gone`.
   */
  async *watch(options: WatchOptions = {}): AsyncGenerator<RollcallEvent> {
    // "Now" is fixed first, so that a connection lost before the first event loses nothing.
    const after = options.after ?? (await this.lastPosition());
    yield* followLog(this.#options, { ...options, after });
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

/** Asks clusters for their namespaces now. One that fails has an `error` in its own row. */
export async function listClustersNamespaces(
  client: RollcallClient,
  query: NamespaceQuery = {},
): Promise<ClusterNamespaces[]> {
  return (await client.call('listNamespaces', { query })).clusters;
}
