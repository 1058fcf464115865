import { type QueryExecutorProvider, sql } from 'kysely';

/** The database's time, so that processes agree whatever their own clocks say. */
export class Clock {
  #offsetMs = 0;

  now(): number {
    return Date.now() + this.#offsetMs;
  }

  /** Corrects the offset by the least that the reading proves, so a slow reply skews nothing. */
  async synchronise(db: QueryExecutorProvider): Promise<void> {
    const asked = Date.now();
    const { rows } = await sql<{ now: Date }>`select clock_timestamp() as now`.execute(db);
    const answered = Date.now();
    for (const { now } of rows) {
      const [least, most] = [now.getTime() - answered, now.getTime() - asked];
      this.#offsetMs = Math.min(Math.max(this.#offsetMs, least), most);
    }
  }
}
