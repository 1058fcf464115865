import pg from 'pg';
import { type Transport, transportsOf } from './postgres-tls.ts';

const NO_TLS = 'The server does not support SSL connections';

const isTlsError = (error: Error): boolean =>
  'code' in error && /CERT|CRL|SSL|TLS|SIGNATURE|ISSUER|EPROTO/.test(String(error.code));

/**
 * Whether the server answered but refused the connection, so that another transport might work.
 * PgBouncer refuses with 08P01.
 */
export function isRefusal(error: unknown): error is Error {
  if (error instanceof pg.DatabaseError) return /^(28|08P01)/.test(error.code ?? '');
  return error instanceof Error && (error.message === NO_TLS || isTlsError(error));
}

function explain(refusals: Error[]): Error {
  const informative = refusals.filter(({ message }) => message !== NO_TLS || refusals.length === 1);
  const reasons = new Set(informative.map(({ message }) => message));
  const remedy = informative.some(isTlsError)
    ? '. sslrootcert must be the file of its CA, and verify-full needs the host in its certificate'
    : '';
  return new Error([...reasons].join('; ') + remedy, { cause: refusals.at(-1) });
}

/**
 * Connects with TLS or without, as `sslmode` allows. node-postgres cannot fall back from one to the
 * other, so all connections use one transport until the server refuses it.
 */
export class PostgresDialer {
  /** A client class that uses the current transport, for a pool's `Client` option. */
  readonly Client: new (options?: pg.ClientConfig) => pg.Client;
  readonly #url: string;
  readonly #config: pg.ClientConfig;
  #transport: Transport;
  #negotiating: Promise<void> | undefined;

  constructor(url: string, config: pg.ClientConfig) {
    this.#url = url;
    this.#config = config;
    [this.#transport] = transportsOf(url, process.env);
    const current = (): Transport => this.#transport;
    this.Client = class extends pg.Client {
      constructor(options?: pg.ClientConfig) {
        super({ ...config, ...options, ...current() });
      }
    };
  }

  /** Reads the certificates again, and takes the first transport that the server accepts. */
  negotiate(): Promise<void> {
    this.#negotiating ??= this.#tryEach().finally(() => (this.#negotiating = undefined));
    return this.#negotiating;
  }

  async #tryEach(): Promise<void> {
    const refusals: Error[] = [];
    for (const transport of transportsOf(this.#url, process.env)) {
      const client = new pg.Client({ ...this.#config, ...transport }).on('error', () => undefined);
      try {
        await client.connect();
        this.#transport = transport;
        return;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        refusals.push(error);
      } finally {
        void client.end();
      }
    }
    throw explain(refusals);
  }
}
