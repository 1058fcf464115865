import type { Socket } from 'node:net';
import {
  basePathOf,
  codeOf,
  type Connection,
  connectionInCluster,
  connectorOptionsOf,
  type Failure,
  failureOfError,
  readProjectedToken,
} from '#kube/core';
import { ANY_ADDRESS, openSocket, type RouteOptions } from '#outbound';
import { type Log, messageOf } from './log.ts';

/** Where the agent's own credential comes from. */
export interface CredentialSource {
  read(): Promise<Connection>;
  /** It is read again after this long, and sooner if the API server refuses it. */
  keptMs: number;
}

const LEAST_KEPT_MS = 1000;
const ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The pod's service account, whose token the kubelet replaces minutes before it expires. */
export function podCredential(env: NodeJS.ProcessEnv): CredentialSource {
  const folder = env.ROLLCALL_SERVICE_ACCOUNT_DIR || ACCOUNT_FOLDER;
  async function read(): Promise<Connection> {
    const connection = await connectionInCluster(folder).catch((cause: unknown) => {
      throw new Error(
        'The agent does not run in a pod with a service account token mounted. Mount one, or pass --kubeconfig.',
        { cause },
      );
    });
    return { ...connection, ...(await readProjectedToken(folder)).secret };
  }
  return { read, keptMs: 60_000 };
}

/** The one server that an agent dials for Rollcall, and the credential that it sends there. */
export class ApiServer {
  readonly server: URL;
  readonly basePath: string;
  readonly #source: CredentialSource;
  readonly #log: Log;
  #connection: Connection;
  #route: RouteOptions;
  #readAt = performance.now();
  #doubted = false;
  #reading: Promise<void> | undefined;

  constructor(first: Connection, source: CredentialSource, log: Log) {
    this.server = new URL(first.server);
    this.basePath = basePathOf(first);
    this.#connection = first;
    this.#route = connectorOptionsOf(first);
    this.#source = source;
    this.#log = log;
  }

  /** The credential to send now. */
  async connection(): Promise<Connection> {
    const keptMs = this.#doubted ? LEAST_KEPT_MS : this.#source.keptMs;
    if (performance.now() - this.#readAt > keptMs) this.#reading ??= this.#readAgain();
    await this.#reading;
    return this.#connection;
  }

  /** Has the credential read again, after a 401 or a failed handshake. */
  doubtCredential(): void {
    this.#doubted = true;
  }

  async dial(signal: AbortSignal): Promise<Socket> {
    await this.connection();
    return openSocket(ANY_ADDRESS, this.#route, this.server, { signal });
  }

  /** Explains an error to Rollcall. A fault on this side is the cluster's, not the registry's. */
  failureOf(error: unknown): Failure {
    const failure = failureOfError(error, this.#connection);
    if (failure.reason === 'TLSError') this.doubtCredential();
    if (failure.reason !== 'LocalFault') return failure;
    const code = codeOf(error);
    return code.startsWith('EAI_')
      ? { reason: 'NameNotResolved', message: `The agent's DNS gave no answer (${code})` }
      : { reason: 'ConnectionRefused', message: `The agent cannot dial (${code})` };
  }

  async #readAgain(): Promise<void> {
    try {
      const connection = await this.#source.read();
      if (connection.server !== this.#connection.server)
        throw new Error('It names another server now. Restart the agent to use that one.');
      this.#connection = connection;
      this.#route = connectorOptionsOf(connection);
    } catch (error) {
      this.#log('warn', 'keeping the last credential', { cause: messageOf(error) });
    }
    this.#readAt = performance.now();
    this.#doubted = false;
    this.#reading = undefined;
  }
}
