import { Semaphore } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import { issueEksToken } from './aws/index.ts';
import type { Connection } from './connection.ts';
import { readProjectedToken } from './in-cluster.ts';
import { codeOf, failureOfError, HEALTHY, OUT_OF_RESOURCES, type Outcome } from './outcome.ts';
import { eksTargetSchema, isExecProvider, type Provider, providerFor } from './providers.ts';
import { type Issued, runProvider } from './run-provider.ts';

const PLUGINS_AT_ONCE = 4;
/** A secret is given up this long before it expires, so that none expires on its way. */
const MARGIN_MS = 10_000;
/** A failure, too, is kept this long, so that many requests start one plugin. */
const LEAST_KEPT_MS = 1000;

export type Resolved = Outcome<{ connection: Connection }>;

/** Fetches the secrets that are not stored, and keeps each until it expires or is refused. */
export class CredentialResolver {
  readonly providers: Provider[];
  readonly #accountFolder: string;
  /** One for each provider, so that a plugin that hangs delays no other. */
  readonly #turns: Map<Provider, Semaphore>;
  readonly #cache = new LRUCache<string, Resolved, Connection>({
    max: 50_000,
    ignoreFetchAbort: true,
    fetchMethod: async (_key, _stale, { context: stored, options }) => {
      options.ttl = LEAST_KEPT_MS;
      try {
        const { secret, expires } = await this.#issue(stored);
        options.ttl =
          expires === Infinity ? 0 : Math.max(LEAST_KEPT_MS, expires - MARGIN_MS - Date.now());
        return { ...HEALTHY, connection: { ...stored, ...secret } };
      } catch (error) {
        if (OUT_OF_RESOURCES.test(codeOf(error))) return failureOfError(error, stored);
        return {
          reason: 'CredentialUnavailable',
          message: error instanceof Error ? error.message : '',
        };
      }
    },
  });

  constructor(providers: Provider[], accountFolder: string) {
    this.providers = providers;
    this.#accountFolder = accountFolder;
    this.#turns = new Map(providers.map((provider) => [provider, new Semaphore(PLUGINS_AT_ONCE)]));
  }

  /** The providers that an org may use, in the order of the operator's file. */
  providersOf(org: string): Provider[] {
    return this.providers.filter(({ orgs }) => orgs.includes(org));
  }

  isNeededFor({ provider, inCluster }: Connection): boolean {
    return Boolean(provider ?? inCluster);
  }

  /** The connection with a secret in it. A stored secret passes as it is. */
  async resolve(stored: Connection): Promise<Resolved> {
    if (!this.isNeededFor(stored)) return { ...HEALTHY, connection: stored };
    return this.#cache.forceFetch(JSON.stringify(stored), { context: stored });
  }

  /** Whether `resolve` would still give this result. */
  isCurrent(stored: Connection, resolved: Resolved): boolean {
    return this.#cache.peek(JSON.stringify(stored)) === resolved;
  }

  /** Makes the next call fetch anew: after a cluster answers 401, or to confirm a failure. */
  forget(stored: Connection): void {
    const key = JSON.stringify(stored);
    if (this.#cache.peek(key)) this.#cache.delete(key);
  }

  async #issue(stored: Connection): Promise<Issued> {
    if (stored.inCluster) return readProjectedToken(this.#accountFolder);
    const provider = providerFor(this.providers, stored);
    if (!isExecProvider(provider)) {
      const target = eksTargetSchema.parse(stored.provider?.config);
      return issueEksToken(provider.name, target, stored.server);
    }
    const run = () => runProvider(provider, stored);
    return this.#turns.get(provider)?.runExclusive(run) ?? run();
  }
}
