import { LRUCache } from 'lru-cache';
import { type buildConnector, type Dispatcher, Pool } from 'undici';
import { type AddressPolicy, createConnector, refusalOf } from '#outbound';
import type { AgentDialer } from './cluster-client.ts';
import type { Connection } from './connection.ts';
import { Deadline } from './deadline.ts';
import { asSocket } from './http-session.ts';
import { FailureError } from './outcome.ts';
import { basePathOf, connectorOptionsOf, MAX_HEADER_BYTES } from './route.ts';

const CONNECT_TIMEOUT_MS = 10_000;
const KEPT_IDLE_MS = 30_000;
const FRESH_IDLE_MS = 2000;

function connectorThrough(agents: AgentDialer, uid: string): buildConnector.connector {
  return (_target, callback) => {
    const dialling = new AbortController();
    const deadline = new Deadline(CONNECT_TIMEOUT_MS, 'connection', (failure) =>
      dialling.abort(new FailureError(failure)),
    );
    agents
      .dial(uid, dialling.signal)
      .finally(() => deadline.cancel())
      .then(
        (stream) => callback(null, asSocket(stream)),
        (error: Error) => callback(error, null),
      );
  };
}

/** One cluster's connections, for streams and for requests in parallel. It holds no token. */
export class ClusterPool {
  readonly server: URL;
  readonly basePath: string;
  readonly #connect: buildConnector.connector;
  /** The addresses that were dialled: the server's, or its proxy's. */
  readonly #addresses = new Set<string | undefined>();
  #kept: Pool | undefined;
  #fresh: Pool | undefined;

  constructor(connection: Connection, policy: AddressPolicy, agents: AgentDialer) {
    this.server = new URL(connection.server);
    this.basePath = basePathOf(connection);
    this.#connect = connection.agent
      ? connectorThrough(agents, connection.agent)
      : this.#directConnector(connection, policy);
  }

  /** For requests that can be sent again, since a balancer may have forgotten an idle connection. */
  get kept(): Dispatcher {
    return (this.#kept ??= this.#open(KEPT_IDLE_MS));
  }

  /** For requests that cannot. These connections are new, or were in use a moment ago. */
  get fresh(): Dispatcher {
    return (this.#fresh ??= this.#open(FRESH_IDLE_MS));
  }

  /** Call it when a connection was reset. The others of its age are then not trusted either. */
  onReset(dispatcher: Dispatcher): void {
    if (dispatcher === this.#kept || dispatcher === this.#fresh) this.retire();
  }

  /** Closes each connection once its request has ended. A later request dials again. */
  retire(): void {
    for (const pool of [this.#kept, this.#fresh]) pool?.close().catch(() => undefined);
    this.#kept = this.#fresh = undefined;
  }

  /** Whether another policy, too, allows every address that this pool has dialled. */
  isAllowedBy({ allowedCidrs }: AddressPolicy): boolean {
    return [...this.#addresses].every((ip) => ip && !refusalOf(ip, allowedCidrs, []));
  }

  #directConnector(connection: Connection, policy: AddressPolicy): buildConnector.connector {
    const connect = createConnector(policy, {
      ...connectorOptionsOf(connection),
      timeoutMs: CONNECT_TIMEOUT_MS,
    });
    return (target, callback) =>
      connect(target, (...result) => {
        const [, socket] = result;
        if (socket) this.#addresses.add(socket.remoteAddress);
        callback(...result);
      });
  }

  #open(idleMs: number): Pool {
    return new Pool(this.server.origin, {
      connect: this.#connect,
      keepAliveTimeout: idleMs,
      keepAliveMaxTimeout: idleMs,
      maxHeaderSize: MAX_HEADER_BYTES,
      headersTimeout: 0,
      bodyTimeout: 0,
    });
  }
}

/** A pool for each cluster. The connections of one cluster serve no other. */
export class ClusterPools {
  readonly #pools = new LRUCache<string, ClusterPool>({
    max: 10_000,
    ttl: 10 * 60_000,
    ttlAutopurge: true,
    dispose: (pool) => pool.retire(),
  });

  readonly #agents: AgentDialer;

  constructor(agents: AgentDialer) {
    this.#agents = agents;
  }

  /** `id` names the cluster and the generation of its credential. */
  get(id: string, connection: Connection, policy: AddressPolicy): ClusterPool {
    const key = `${id} ${policy.allowedCidrs.join()} ${connection.provider ? connection.certData : ''}`;
    let pool = this.#pools.get(key);
    if (!pool) this.#pools.set(key, (pool = new ClusterPool(connection, policy, this.#agents)));
    return pool;
  }
}
