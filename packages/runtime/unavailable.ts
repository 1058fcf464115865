/** A service that Rollcall depends on cannot do its work now. The caller should try again later. */
export class Unavailable extends Error {
  constructor(service: string, cause: unknown) {
    const { message, code } = Object(cause) as NodeJS.ErrnoException;
    super(`The ${service} is not available: ${message || code}`, { cause });
  }
}

/** The database is down or overloaded. A write that ends this way may or may not have happened. */
export class DatabaseUnavailable extends Unavailable {
  override name = 'DatabaseUnavailable';

  constructor(cause: unknown) {
    super('database', cause);
  }
}

/** Whether an SQLSTATE blames the server or the moment, not the statement. */
export const isTransient = (sqlState = ''): boolean =>
  /^(08|25P03|25006|40|53|55P03|57|58)/.test(sqlState);

/** The job queue is down, or refuses writes. */
export class QueueUnavailable extends Unavailable {
  override name = 'QueueUnavailable';

  constructor(cause: unknown) {
    super('job queue', cause);
  }
}
