import { LRUCache } from 'lru-cache';
import { Pool } from 'undici';
import { type AddressPolicy, createConnector } from '#outbound';
import { type Connection, connectorOptionsOf } from './connection.ts';

const CONNECT_TIMEOUT_MS = 10_000;
const IDLE_MS = 30_000;

/** Connections for streams and for requests in parallel. Those of one cluster serve no other. */
export class ClusterPools {
  // A pool that is dropped finishes its requests first.
  readonly #pools = new LRUCache<string, Pool>({
    max: 10_000,
    ttl: 10 * 60_000,
    ttlAutopurge: true,
    dispose: (pool) => void pool.close().catch(() => undefined),
  });

  /** `id` names the cluster and the generation of its credential. A pool holds no token. */
  get(id: string, connection: Connection, policy: AddressPolicy): Pool {
    const key = `${id} ${policy.allowedCidrs.join()} ${connection.provider ? connection.certData : ''}`;
    let pool = this.#pools.get(key);
    if (!pool) {
      pool = new Pool(new URL(connection.server).origin, {
        connect: createConnector(policy, {
          ...connectorOptionsOf(connection),
          timeoutMs: CONNECT_TIMEOUT_MS,
        }),
        keepAliveTimeout: IDLE_MS,
        headersTimeout: 0,
        bodyTimeout: 0,
      });
      this.#pools.set(key, pool);
    }
    return pool;
  }
}
