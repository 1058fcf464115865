import { type QueryExecutorProvider, sql } from 'kysely';

/** The database's time, so that processes agree whatever their own clocks say. */
export class Clock {
  #offsetMs = 0;

  now(): number {
    return Date.now() + this.#offsetMs;
  }

  /**
   * Reads the database's clock, and moves the offset only as far as the reading proves necessary,
   * so that a slow reply skews nothing.
   */
  async synchronise(db: QueryExecutorProvider): Promise<void> {
    const sentAt = Date.now();
    const { rows } = await sql<{ now: Date }>`select clock_timestamp() as now`.execute(db);
    const receivedAt = Date.now();
    for (const { now } of rows) {
      const least = now.getTime() - receivedAt;
      const most = now.getTime() - sentAt;
      this.#offsetMs = Math.min(Math.max(this.#offsetMs, least), most);
    }
  }
}
